"""The named models. Importing a module here enters its recipes in the catalogue, and imports no torch."""

from importlib import import_module

_PLAIN_GRAPHS = ("edges", "multiscale", "features", "pairs", "smoothing", "proximity", "marginalised", "strange_nodes")
_GRAPHS = (*_PLAIN_GRAPHS, "gravity", "views", "hypergraphs", "recommenders")
_TABLES = ("plain", "regularised", "robust", "generative", "semi_supervised", "outliers")

# In the catalogue's order.
for _module in (*(f"graphs.{it}" for it in _GRAPHS), *(f"tables.{it}" for it in _TABLES), "images", "series"):
    import_module(f"{__name__}.{_module}")
