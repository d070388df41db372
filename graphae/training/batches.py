"""What the loop is fed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphae.messages import progress
from graphae.nn.autoencoder import Batch
from graphae.ops.adjacency import Adjacency
from graphae.ops.pairs import Pairs
from graphae.ops.sampling import NonEdges
from graphae.training.processes import place, share, share_of


def full_graph_batches(
    whole: Batch, non_edges: NonEdges | None, rng: np.random.Generator, asked: np.ndarray | None = None
) -> Iterator[Iterator[Batch]]:
    """Epochs of one step on the whole graph. Given `non_edges`, each asks for every edge and a fresh one each.

    Args:
        asked: Which edges to ask for, if not all.
    """
    edges = whole.adjacency.edges
    if asked is not None and not asked.all():
        edges = edges[torch.from_numpy(np.flatnonzero(asked)).to(edges.ends.device)]
    positives = edges if place().processes == 1 else edges[share(torch.arange(len(edges), device=edges.ends.device))]

    def epoch(step: int) -> Iterator[Batch]:
        if non_edges is None:
            yield replace(whole, step=step)
        else:
            negatives = Pairs.from_numpy(share(non_edges.sample(len(edges), rng)), edges.num_nodes, edges.ends.device)
            yield replace(whole, positives=positives, negatives=negatives, step=step)

    return map(epoch, count())


def dealt_epochs(
    population: int, size: int, steps: int, batch: Callable[[np.ndarray, int], Batch], rng: np.random.Generator
) -> Iterator[Iterator[Batch]]:
    """Epochs that deal up to `size` of the population to each step. `batch` takes those numbers, and a random key."""

    def epoch(number: int) -> Iterator[Batch]:
        dealt = np.array_split(rng.choice(population, min(population, steps * size), replace=False), steps)
        for step, chosen in enumerate(progress(dealt, f"epoch {number + 1}"), number * steps):
            yield replace(batch(chosen, int(rng.integers(1 << 62))), step=step)

    return map(epoch, count())


def walk_batches(x: Tensor, adjacency: Adjacency, walks: int, longest: int) -> Iterator[list[Batch]]:
    """Epochs of one step, on the rows of `x` where random walks start and end. Each walk is a positive pair."""
    transition, device, walks = adjacency.transition, x.device, share_of(walks)
    pointers, reached = transition.pattern.pointers, F.pad(transition.values.double().cumsum(0), (1, 0))
    pairs = Pairs(torch.arange(2 * walks, device=device).view(2, -1), 2 * walks)
    for step in count():
        starts = ends = torch.randint(len(x), (walks,), device=device)
        lengths = torch.randint_like(starts, longest) + 1
        for hop in range(longest):
            first, last = pointers[ends], pointers[ends + 1] - 1
            entries = torch.searchsorted(reached, reached[first] + torch.rand(walks, device=device)) - 1
            ends = transition.pattern.columns[entries.clamp(first, last)].where(hop < lengths, ends)
        yield [Batch.without_edges(x[torch.cat([starts, ends])], positives=pairs, step=step)]
