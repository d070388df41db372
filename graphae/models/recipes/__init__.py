"""The named models. Importing a module here enters its recipes in the catalogue, and imports no torch."""

from importlib import import_module

_GRAPHS = ("edges", "features", "pairs", "smoothing")
_NETWORKS = ("proximity", "multiscale", "marginalised", "gravity", "views", "hypergraphs", "recommenders", "anomalous")
_ROWS = ("plain", "regularised", "robust", "generative", "semi_supervised", "outliers", "images", "series")

# In the catalogue's order.
for _module in (*_GRAPHS, *_NETWORKS, *_ROWS):
    import_module(f"{__name__}.{_module}")
