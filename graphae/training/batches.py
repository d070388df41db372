"""What the loop is fed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from graphae.nn.autoencoder import Batch
from graphae.ops.pairs import Pairs
from graphae.ops.sampling import NonEdges


def full_graph_batches(
    whole: Batch, non_edges: NonEdges | None, rng: np.random.Generator
) -> Iterator[list[Batch]]:
    """Epochs of one step on the whole graph. Given `non_edges`, each asks for every edge and a fresh one each."""
    edges = whole.adjacency.edges
    for step in count():
        if non_edges is None:
            yield [replace(whole, step=step)]
        else:
            negatives = Pairs.from_numpy(
                non_edges.sample(len(edges), rng), edges.num_nodes, edges.ends.device
            )
            yield [replace(whole, positives=edges, negatives=negatives, step=step)]
