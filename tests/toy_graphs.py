"""Small seeded graphs whose right answers are known."""

from dataclasses import replace

import networkx as nx
import numpy as np
from scipy import sparse

import graphae as ga


def two_cliques(size=8, missing=None):
    network = nx.barbell_graph(size, 0)
    if missing:
        network.remove_edge(*missing)
    return ga.as_graph(network)


def communities(per_block=60, blocks=3, features=True, seed=0):
    """Planted blocks, whose sparse features and labels follow them."""
    rng = np.random.default_rng(seed)
    network = nx.planted_partition_graph(blocks, per_block, 10 / per_block, 0.3 / per_block, seed=seed)
    labels = np.arange(blocks).repeat(per_block)
    graph = replace(ga.Graph.from_rows(np.arange(len(labels)), np.array(network.edges)), labels=labels)
    if not features:
        return graph
    chances = np.where(np.arange(30 * blocks) // 30 == labels[:, None], 0.2, 0.02)
    return replace(graph, features=sparse.csr_array((rng.random(chances.shape) < chances).astype(np.float32)))


def random_graph(nodes, edges, width=0, directed=False, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(nodes, width)).astype(np.float32) if width else None
    return ga.Graph.from_rows(
        np.arange(nodes), rng.integers(nodes, size=(edges, 2)), directed=directed, features=features
    )


def brief(name, epochs=30, **settings):
    """A catalogue model that trains quickly."""
    model = ga.make_model(name)
    small = {"epochs": epochs, "hidden": (32,), "dim": 16}
    return model.set_params(**{key: value for key, value in small.items() if key in model.get_params()} | settings)
