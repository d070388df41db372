"""Autoencoders that find strange nodes."""
