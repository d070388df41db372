"""The named models. Importing a module here enters its recipes in the catalogue, and imports no torch."""

from graphae.models.recipes import edges, features, pairs, smoothing

__all__ = ["edges", "features", "pairs", "smoothing"]
