"""A variational graph autoencoder with latents of several sizes."""
