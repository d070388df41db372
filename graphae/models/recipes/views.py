"""An autoencoder for several views of the same nodes."""
