"""The graph, its feature encoding and its splits."""
