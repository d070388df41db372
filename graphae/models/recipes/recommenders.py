"""Autoencoders of each user's row of items."""
