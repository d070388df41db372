"""Reconstructions that stay as two thin factors, and each row's distance from them without their product.

|t_i - l_i R^T|^2 = |t_i|^2 - 2 l_i . (T R)_i + l_i (R^T R) l_i, which needs only the non-zeros of T.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Pass
from graphae.nn.graphs.layers import SparseGCNConv
from graphae.nn.objectives import Sign
from graphae.ops.features import project, row_norms, take_rows

# Keeps the slope of a root finite where a row is rebuilt exactly.
_LEAST_SQUARE = 1e-8


class Factors(NamedTuple):
    """The matrix `left @ right.T`."""

    left: Tensor
    right: Tensor


class ConvolvedFeatures(nn.Module):
    """Two GCN layers from the codes to the features, with the last one's weight left as a factor."""

    hops = 2

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.first, self.last = SparseGCNConv(dim, dim), SparseGCNConv(dim, width)

    def forward(self, record: Pass) -> Factors:
        adjacency = record.visible.adjacency.within(self.hops)
        mixed = adjacency.inner.normalized @ self.first(record.code, adjacency).relu()
        return Factors(F.pad(mixed, (0, 1), value=1), torch.column_stack([self.last.lin.weight, self.last.bias]))


class ConvolvedAdjacency(nn.Module):
    """A GCN layer, whose rows' inner products stand for the adjacency."""

    hops = 2  # the layer, and then the neighbours' rows

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.layer = SparseGCNConv(dim, dim)

    def forward(self, record: Pass) -> Factors:
        adjacency = record.visible.adjacency.within(self.hops)
        rows = self.layer(record.code, adjacency)
        return Factors(rows[: adjacency.inner.num_targets], rows)


class FeatureRowDistance(Sign):
    """The Euclidean distance of a node's features from their reconstruction, which is `Factors`."""

    about, reason = "features", "its features are rebuilt badly"

    def rows(self, record: Pass) -> Tensor:
        left, right = record.reconstructions["features"]
        x = take_rows(record.input.features, record.input.adjacency.asked(None))
        return _distances(row_norms(x).square(), project(x, right.T), left, right.T @ right)


class StandInRowDistance(FeatureRowDistance):
    """The same for a graph without features, whose stand-ins come from its edges."""

    about, reason = "links", "its place in the graph is rebuilt badly"


class AdjacencyRowDistance(Sign):
    """The Euclidean distance of a node's whole row of the adjacency, zeros included, from its `Factors`.

    In a sampled batch, the neighbours drawn stand in for the others, and the seeds for all nodes.
    """

    about, reason = "links", "its links are rebuilt badly"

    def rows(self, record: Pass) -> Tensor:
        left, right = record.reconstructions["adjacency"]
        adjacency = record.input.adjacency.within(1)
        drawn, degrees = adjacency.matrix, adjacency.looped.row_sums() - 1
        whole = drawn.scaled(rows=degrees / drawn.row_sums())
        squares = drawn.pattern.row_sums(whole.values * drawn.values)
        return _distances(squares, whole @ right, left, left.T @ left * (adjacency.graph_size / len(left)))


def _distances(squares: Tensor, projected: Tensor, left: Tensor, gram: Tensor) -> Tensor:
    return (squares + torch.linalg.vecdot(left, left @ gram - 2 * projected)).clamp(min=_LEAST_SQUARE).sqrt()
