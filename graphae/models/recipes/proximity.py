"""Autoencoders of each node's row of proximities."""
