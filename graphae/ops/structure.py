"""Codes that place each node by the edges alone, and stand in for features where a graph has none."""

import torch
from torch import Tensor
from torch.nn import functional as F

from graphae.ops.adjacency import Adjacency
from graphae.ops.dense import linear

_ROUNDS = 4
_HOPS_PER_ROUND = 4
_HOPS_TO_NEW_NODES = 8


def structural_codes(adjacency: Adjacency, width: int) -> Tensor:
    """Random columns smoothed over the edges: unit rows that are alike where nodes are near."""
    codes = torch.randn(adjacency.num_nodes, width, device=adjacency.edges.ends.device)
    for _ in range(_ROUNDS):
        codes = _whiten(codes)
        for _ in range(_HOPS_PER_ROUND):
            codes = F.normalize(adjacency.transition @ codes)
    return codes


def extend_codes(codes: Tensor, rows: Tensor, adjacency: Adjacency) -> Tensor:
    """`codes[rows]`, where a new node (row -1) takes the direction of its neighbours' codes."""
    new = (rows < 0).nonzero().flatten()
    extended = codes[rows].index_fill_(0, new, 0)
    if len(new):
        neighbours = adjacency.mean.take_rows(new)
        for _ in range(_HOPS_TO_NEW_NODES):
            extended[new] = F.normalize(neighbours @ extended)
    return extended


def _whiten(codes: Tensor) -> Tensor:
    # Smoothing alone would pull every column onto the same few eigenvectors.
    variances, axes = torch.linalg.eigh((codes.T @ codes).double())
    scales = variances.clamp(min=variances[-1] * 1e-5).rsqrt()
    return linear(codes, (axes * scales).T.float())
