"""Many small graphs."""

SECTIONS = []
