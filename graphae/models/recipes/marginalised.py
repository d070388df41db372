"""A graph autoencoder solved in closed form."""
