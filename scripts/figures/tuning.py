"""What tuning gains."""

SECTIONS = []
