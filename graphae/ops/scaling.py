"""Bringing features of any magnitude to the range that a network trains in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse

from graphae.ops.csr import Csr
from graphae.ops.features import Matrix, as_matrix, is_sparse, unit_rows


@dataclass(frozen=True, eq=False)
class Scaler:
    """`(x - shift) * scale`, then rows of length 1 in the `row_norm`, if there is one."""

    scale: np.ndarray
    shift: np.ndarray | None = None
    row_norm: int | None = None

    @classmethod
    def learn(cls, x: np.ndarray | sparse.csr_array, method: str) -> Self:
        """ "auto" is TF-IDF for sparse features and standard columns for dense; "sum" and "none" learn nothing."""
        num_rows, width = x.shape
        if method != "auto":
            return cls(np.ones(width, np.float32), row_norm=1 if method == "sum" else None)
        if is_sparse(x):
            x = sparse.csr_array(x)
            counts = np.bincount(x.indices, x.data != 0, width)
            magnitudes = np.sqrt(
                np.bincount(x.indices, np.square(x.data, dtype=np.float64), width) / counts.clip(1)
            )
            rarities = 1 + np.log((1 + num_rows) / (1 + counts))
            return cls((rarities / magnitudes.clip(1)).astype(np.float32), row_norm=2)
        x = _dense(x)
        means, spreads = x.mean(0, dtype=np.float64), x.std(0, dtype=np.float64)
        # A constant column becomes ones rather than zeros, so that a graph with no other still has an input.
        constant = spreads == 0
        scale = 1 / (np.where(constant, np.abs(means).clip(1), spreads) * np.sqrt(width))
        return cls(scale.astype(np.float32), np.where(constant, 0, means).astype(np.float32))

    def apply(self, x: np.ndarray | sparse.csr_array, device: torch.device | str = "cpu") -> Matrix:
        matrix = as_matrix(x if self.shift is None else _dense(x) - self.shift, device)
        scale = torch.tensor(self.scale, device=device)
        matrix = matrix.scaled(columns=scale) if isinstance(matrix, Csr) else matrix * scale
        return matrix if self.row_norm is None else unit_rows(matrix, self.row_norm)


def _dense(x: np.ndarray | sparse.csr_array) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.toarray()
