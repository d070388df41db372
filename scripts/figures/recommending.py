"""Autoencoders of the adjacency's rows."""

SECTIONS = []
