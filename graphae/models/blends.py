"""One graph out of several edge types, and how much each type should count in it. None of it needs labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from graphae.data.graph import Graph
from graphae.messages import progress, quiet
from graphae.models.inputs import adjacency_of
from graphae.ops.kmeans import kmeans
from graphae.ops.partitions import Cuts
from graphae.ops.structure import structural_codes

Shares = dict[str, float]

_HIDDEN_SHARE = 0.2
_FEWEST_EDGES = 200
_WIDTH = 32
_CLUSTER_COUNTS = (2, 4, 8, 16)
_MOST_LEADERS = 6
# Of the types that do not lead: enough to place the nodes that the leader leaves out.
_MINOR_SHARE = 0.15
# The gain in modularity for which the edges' own weights are given up.
_MARGIN = 0.02


def blend(graph: Graph, shares: Mapping[str, float] | None) -> Graph:
    """The graph of these types. Each is normalised by its own degrees, so that a dense one is no louder for it."""
    if shares is None or graph.edge_types is None:
        return graph
    if len(shares) == 1:
        return graph.view(*shares)
    entries = graph.edge_types.tocoo()
    ends = graph.edges[entries.row].T * entries.shape[1] + entries.col
    degrees = np.bincount(ends.ravel(), np.tile(entries.data, 2))
    normalised = sparse.coo_array((entries.data / np.sqrt(degrees[ends].prod(0)), entries.coords), entries.shape)
    weights = normalised.tocsr() @ np.array([shares.get(name, 0) for name in graph.edge_type_names])
    return replace(graph, weights=weights.astype(np.float32)).with_edges(weights > 0)


def most_modular_type(graph: Graph, device: torch.device) -> str:
    """The edge type whose communities fit all the types best; on few edges, the commonest."""
    names = _leaders(graph)
    if len(names) == 1 or graph.num_edges < _FEWEST_EDGES:
        return names[0]
    return names[int(np.argmax(hidden_modularities(graph, [{name: 1} for name in names], device)))]


def choose_shares(graph: Graph, device: torch.device) -> Shares | None:
    """Equal shares, or one type in the lead, if its communities fit all the types better than the plain union's."""
    names = graph.edge_type_names
    if len(names) < 2 or graph.num_edges < _FEWEST_EDGES:
        return None
    led = [dict.fromkeys(names, _MINOR_SHARE) | {leader: 1.0} for leader in _leaders(graph)]
    candidates = [None, dict.fromkeys(names, 1.0), *led]
    scores = hidden_modularities(graph, candidates, device)
    scores[0] += _MARGIN
    return candidates[int(np.argmax(scores))]


def describe_shares(shares: Shares | None) -> str:
    if shares is None:
        return "every edge counts alike, whatever its type"
    if len(set(shares.values())) == 1:
        return "every edge type counts alike, however many edges it has"
    return f"{max(shares, key=shares.__getitem__)} edges count most, since their communities fit all the types best"


def hidden_modularities(graph: Graph, candidates: Sequence[Shares | None], device: torch.device) -> list[float]:
    """For each blend, the modularity of its clusters on edges hidden from it, which a sparse random type cannot fake.

    It is the mean over some numbers of clusters and over the types, each counted by the nodes that it touches.
    """
    is_hidden = (torch.rand(graph.num_edges) < _HIDDEN_SHARE).numpy()
    shown, hidden = graph.with_edges(~is_hidden), graph.with_edges(is_hidden).views.values()
    reaches = [np.count_nonzero(view.degrees) for view in graph.views.values()]

    def score(shares: Shares | None) -> float:
        blended = blend(shown, shares)
        unit = float(blended.weights.mean()) if blended.weights is not None and blended.num_edges else None
        with quiet():
            codes = structural_codes(adjacency_of(blended, device, unit), _WIDTH).cpu()
        partitions = [kmeans(codes, min(k, len(codes)), restarts=2).clusters.numpy() for k in _CLUSTER_COUNTS]
        fits = [[Cuts.of(view.edges, view.weights, clusters).modularity for view in hidden] for clusters in partitions]
        return float(np.average(np.mean(fits, axis=0), weights=reaches))

    return [score(shares) for shares in progress(candidates, "comparing the edge types")]


def _leaders(graph: Graph) -> list[str]:
    """The few types with the most edges."""
    sizes = {name: view.num_edges for name, view in graph.views.items() if view.num_edges}
    return sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_LEADERS]
