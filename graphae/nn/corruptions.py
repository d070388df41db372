"""Corruptions hide part of a batch, and ask for it back."""

import math
from dataclasses import replace

import torch
from torch import nn

from graphae.nn.autoencoder import Batch
from graphae.ops.dense import normal_like
from graphae.ops.features import Substituted, to_dense


class MaskNodes(nn.Module):
    """Replaces the features of a `rate` of the nodes with a learned token.

    A `replace_rate` of those get a random node's features instead, so that the token is not the only sign of
    a masked node (Hou et al. 2022).
    """

    def __init__(self, width: int, rate: float, replace_rate: float = 0.0) -> None:
        super().__init__()
        self.rate, self.replace_rate = rate, replace_rate
        self.token = nn.Parameter(torch.zeros(1, width))

    def forward(self, batch: Batch) -> Batch:
        assert not isinstance(batch.x, Substituted)
        num_nodes, device = batch.x.shape[0], self.token.device
        masked = torch.randperm(num_nodes, device=device)[: math.ceil(self.rate * num_nodes)]
        replaced = masked[: int(self.replace_rate * len(masked))]
        sources = torch.arange(num_nodes, device=device).index_fill_(0, masked, num_nodes)
        sources[replaced] = torch.randint_like(replaced, num_nodes)
        return replace(batch, x=Substituted(batch.x, self.token, sources), masked=masked)


class MaskEdges(nn.Module):
    """Hides a `rate` of the edges from the encoder and asks for those alone (Li et al. 2023)."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, batch: Batch) -> Batch:
        assert batch.negatives is not None
        edges = batch.adjacency.edges
        order = torch.randperm(len(edges), device=edges.ends.device)
        hidden = math.ceil(self.rate * len(edges))
        return replace(
            batch,
            adjacency=batch.adjacency[order[hidden:]],
            positives=edges[order[:hidden]],
            negatives=batch.negatives[:hidden],
        )


class GaussianNoise(nn.Module):
    """Adds noise of this standard deviation to every feature."""

    def __init__(self, deviation: float) -> None:
        super().__init__()
        self.deviation = deviation

    def forward(self, batch: Batch) -> Batch:
        x = to_dense(batch.x)
        return replace(batch, x=x.add(normal_like(x), alpha=self.deviation))
