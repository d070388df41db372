"""Graph autoencoders: a graph in; links, clusters and embeddings out."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that start-up pays for nothing else.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
