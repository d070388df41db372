"""What tests of readers compare."""

import numpy as np


def links(graph):
    """Each edge's weight by its ids, which are sorted where their order means nothing."""
    weights = np.ones(graph.num_edges) if graph.weights is None else graph.weights
    order = tuple if graph.directed or graph.bipartite else lambda pair: tuple(sorted(pair))
    return dict(zip(map(order, graph.ids[graph.edges].tolist()), weights.tolist(), strict=True))


def dense(features):
    return features if isinstance(features, np.ndarray) else features.toarray()
