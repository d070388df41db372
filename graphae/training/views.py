"""Batches that ask for the edges of several types."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import torch

from graphae.nn.autoencoder import Batch
from graphae.ops.pairs import Pairs
from graphae.ops.sampling import NonEdges
from graphae.training.processes import share


def view_batches(
    whole: Batch, non_edges: Sequence[NonEdges], most: int, rng: np.random.Generator, hide: float = 0.0
) -> Iterator[Iterator[Batch]]:
    """Epochs of one step on the whole graph. Each of its `views` asks for up to `most` edges, and as many non-edges.

    Args:
        hide: If above 0, a view asks for this share of its edges at most, and they leave its adjacency.
    """

    def ask(view: Batch, free: NonEdges) -> Batch:
        adjacency, edges = view.adjacency, view.adjacency.edges
        if not len(edges) or not free.count:
            return view
        size, device = min(most, math.ceil((hide or 1) * len(edges))), edges.ends.device
        chosen = rng.choice(len(edges), size, replace=False, shuffle=False)
        if hide:
            shown = np.ones(len(edges), bool)
            shown[chosen] = False
            adjacency = adjacency[torch.from_numpy(np.flatnonzero(shown)).to(device)]
        positives = edges[torch.from_numpy(share(chosen)).to(device)]
        negatives = Pairs.from_numpy(share(free.sample(size, rng)), edges.num_nodes, device)
        return replace(view, adjacency=adjacency, positives=positives, negatives=negatives)

    def epoch(step: int) -> Iterator[Batch]:
        yield replace(whole, views=tuple(map(ask, whole.views, non_edges)), step=step)

    return map(epoch, count())
