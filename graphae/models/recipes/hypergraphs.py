"""An autoencoder for typed relations, as hyperedges."""
