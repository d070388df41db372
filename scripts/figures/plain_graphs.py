"""The survey's models of plain graphs."""

SECTIONS = []
