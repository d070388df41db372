"""Several views, and hypergraphs."""

SECTIONS = []
