"""Directed links, and links of one type."""

SECTIONS = []
