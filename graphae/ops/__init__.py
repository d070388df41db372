"""Numeric kernels, which know nothing of models, ids or files."""
