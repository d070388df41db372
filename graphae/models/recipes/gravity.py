"""Graph autoencoders for directed links."""
