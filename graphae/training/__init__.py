"""The one training loop, and what feeds and stops it."""
