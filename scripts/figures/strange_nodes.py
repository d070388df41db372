"""Anomalous nodes."""

SECTIONS = []
