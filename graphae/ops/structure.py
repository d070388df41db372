"""Codes that place each node by the edges alone, and stand in for features where a graph has none."""

import torch
from torch import Tensor
from torch.nn import functional as F

from graphae.messages import progress
from graphae.ops.adjacency import Adjacency
from graphae.ops.pairs import Pairs
from graphae.ops.ranking import auc
from graphae.ops.spectral import whiten

_ROUNDS = 5
_HOPS_PER_ROUND = 6
_HOPS_TO_NEW_NODES = 8
_FEWEST_EDGES_TO_TEST = 100
_TEST_WIDTH = 32


def structural_codes(adjacency: Adjacency, width: int) -> Tensor:
    """Random columns smoothed over the edges: unit rows that are alike where nodes are near."""
    codes = torch.randn(adjacency.num_nodes, width, device=adjacency.edges.ends.device)
    for _ in progress(range(_ROUNDS), "placing the nodes"):
        codes = whiten(codes)  # smoothing alone would pull every column onto the same few eigenvectors
        for _ in range(_HOPS_PER_ROUND):
            codes = adjacency.transition @ codes
            F.normalize(codes, out=codes)
    return codes


def has_communities(adjacency: Adjacency) -> bool:
    """Whether structural codes find a hidden fifth of the edges better than chance; taken as so for few edges."""
    edges = adjacency.edges
    if len(edges) < _FEWEST_EDGES_TO_TEST:
        return True
    order, count = torch.randperm(len(edges), device=edges.ends.device), len(edges) // 5
    codes, hidden = structural_codes(adjacency[order[count:]], _TEST_WIDTH), edges[order[:count]]
    # In a dense graph the codes differ little, and their mean would drown that.
    codes = F.normalize(codes - codes.mean(0))
    # The same ends with other partners, so that degrees alone earn nothing.
    swapped = Pairs(torch.stack([hidden.ends[0], hidden.ends[1].roll(1)]), edges.num_nodes)
    chance_deviation = (6 * count) ** -0.5
    return auc(*(pairs.dots(codes).cpu().numpy() for pairs in (hidden, swapped))) > 0.5 + max(
        0.02, 3 * chance_deviation
    )


def extend_codes(codes: Tensor, rows: Tensor, adjacency: Adjacency) -> Tensor:
    """`codes[rows]`, where a new node (row -1) takes the direction of its neighbours' codes."""
    new = (rows < 0).nonzero().flatten()
    extended = codes[rows].index_fill_(0, new, 0)
    if len(new):
        neighbours = adjacency.mean.take_rows(new)
        for _ in range(_HOPS_TO_NEW_NODES):
            extended[new] = F.normalize(neighbours @ extended)
    return extended
