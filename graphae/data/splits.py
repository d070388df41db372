"""Holding edges out, so that nothing of them reaches training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from graphae.data.graph import Graph
from graphae.messages import InputError, unknown
from graphae.ops.pair_space import PairSpace
from graphae.ops.sampling import EdgeSet, NonEdges, pair_keys


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Edges kept from a model, and non-edges to rank them against.

    Attributes:
        positives: (m, 2) rows.
        negatives: (k, 2) rows that all the positives share, or (m, k, 2): each positive's own.
    """

    positives: np.ndarray
    negatives: np.ndarray

    def scored_by(self, score: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the positives and of the negatives."""
        return score(self.positives), score(self.negatives.reshape(-1, 2)).reshape(self.negatives.shape[:-1])


@dataclass(frozen=True, eq=False)
class LinkSplit:
    """A graph of the training edges, on all the nodes, and the edges held out of it."""

    train: Graph
    valid: HeldOut | None
    test: HeldOut

    def whole(self) -> Graph:
        """The graph of all three parts."""
        held = [part.positives for part in (self.valid, self.test) if part is not None]
        return with_pairs(self.train, np.concatenate([self.train.edges, *held]))

    def refuse_leaks(self, name: str) -> None:
        """Raise if a held-out edge is in an earlier part too."""
        graph, earlier = self.train, self.train.edges
        for part, held in (("validation", self.valid), ("test", self.test)):
            if held is not None:
                leaked = held.positives[EdgeSet(earlier, graph.num_nodes, graph.directed).contains(held.positives)]
                if len(leaked):
                    source, target = graph.ids[leaked[0]]
                    raise InputError(
                        f"{name}: {len(leaked):,} {part} edges are in an earlier part too, such as {source} to "
                        f"{target}; keep each edge in one part"
                    )
                earlier = np.concatenate([earlier, held.positives])


def pair_space(graph: Graph) -> PairSpace:
    """The pairs that could be links: within one graph, and between node types that an asked edge joins."""
    if graph.bipartite:
        kinds, joined = np.ones(graph.num_nodes, np.int8), np.array([[False, True], [False, False]])
        kinds[graph.sides[0]] = 0
    elif graph.node_types is None or not graph.asked.any():
        kinds, joined = np.zeros(graph.num_nodes, np.int8), np.ones((1, 1), bool)
    else:
        kinds, names = pd.factorize(graph.node_types, use_na_sentinel=False)
        joined = np.zeros((len(names), len(names)), bool)
        joined[tuple(kinds[graph.edges[graph.asked]].T)] = True
    return PairSpace(kinds, joined, graph.directed, None if graph.graph_ids is None else graph.graph_numbers)


def non_edges(graph: Graph, any_type: bool = False) -> NonEdges:
    """The pairs that could be links, and have no edge of the asked type; or none of `any_type`."""
    return NonEdges(graph.edges if any_type or graph.link_type is None else graph.edges[graph.asked], pair_space(graph))


def hold_out(graph: Graph, share: float, rng: np.random.Generator, by: str = "random") -> tuple[Graph, HeldOut]:
    """The graph without a share of its asked edges; and those, with as many uniform non-edges.

    All that joins a pair leaves together, of any type and direction, since one edge gives another away. A held-out
    pair therefore has no edge at all, and neither has a negative.
    """
    keys, asked = pair_keys(graph.edges, graph.num_nodes, directed=False), graph.asked
    links, link_of_edge = np.unique(keys[asked], return_inverse=True)
    count = round(share * len(links))
    if not 0 < count < len(links):
        what = "edges" if graph.link_type is None else f"{graph.link_type!r} edges"
        raise InputError(f"{graph.name} has too few {what} ({len(links):,}) to hold out {share:.0%} of them")
    leaves = rng.permutation(len(links)) < count if by == "random" else _latest(graph, link_of_edge, count)
    gone = np.empty(graph.num_edges, bool)
    gone[asked], gone[~asked] = leaves[link_of_edge], np.isin(keys[~asked], links[leaves])
    held = gone & asked
    if by == "time" and graph.times is not None:
        gone |= ~asked & (graph.times >= graph.times[held].min())
    negatives = non_edges(graph, any_type=True).sample_distinct(held.sum(), rng)
    return graph.with_edges(~gone), HeldOut(graph.edges[held], negatives)


def split_links(graph: Graph, valid: float = 0.05, test: float = 0.10, by: str = "random", seed: int = 0) -> LinkSplit:
    """Split the asked edges at random, or by time with the latest as the test part.

    The validation part is drawn as if the test edges did not exist, its negatives included.
    """
    if by not in ("random", "time"):
        raise unknown("split", by, ("random", "time"))
    if not (valid >= 0 and test > 0 and valid + test < 1):
        raise InputError(f"the validation and test shares ({valid:g} and {test:g}) must leave some edges to train on")
    test_rng, valid_rng = np.random.default_rng(seed).spawn(2)
    known, tested = hold_out(graph, test, test_rng, by)
    if round(valid * graph.asked.sum()) < 1:
        return LinkSplit(known, None, tested)
    return LinkSplit(*hold_out(known, valid / (1 - test), valid_rng, by), tested)


def given_split(graph: Graph, parts: Mapping[str, np.ndarray], seed: int = 0) -> LinkSplit:
    """The split whose "train", "valid", "test", "valid_negatives" and "test_negatives" are these (k, 2) rows.

    Without "train", the graph's other edges train; those of a type that is not asked always do. Negatives that are
    not given are drawn uniformly.
    """
    held = {name: parts[name] for name in ("valid", "test") if len(parts.get(name, ()))}
    if "test" not in held:
        raise InputError("the split has no test edges")
    hidden = EdgeSet(np.concatenate(list(held.values())), graph.num_nodes, directed=False)
    if "train" in parts:
        context = graph.edges[~graph.asked]
        train = with_pairs(graph, np.concatenate([parts["train"], context[~hidden.contains(context)]]))
    else:
        train = graph.with_edges(~hidden.contains(graph.edges))
    known, split = train.edges, {}
    for (name, positives), rng in zip(held.items(), np.random.default_rng(seed).spawn(2), strict=False):
        known = np.concatenate([known, positives])
        negatives = parts.get(f"{name}_negatives")
        if negatives is None or not len(negatives):
            negatives = non_edges(with_pairs(graph, known), any_type=True).sample_distinct(len(positives), rng)
        split[name] = HeldOut(positives, negatives)
    return LinkSplit(train, split.get("valid"), split["test"])


def with_pairs(graph: Graph, pairs: np.ndarray) -> Graph:
    """The same nodes with these pairs as the edges. One that the graph lacks gets the mean weight and asked type."""
    edges = Graph.from_rows(graph.ids, pairs, directed=graph.directed).edges
    keys = pair_keys(graph.edges, graph.num_nodes, graph.directed)
    wanted = pair_keys(edges, graph.num_nodes, graph.directed)
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    found = keys[places] == wanted
    if found.all():
        return graph.with_edges(places)
    weights = None if graph.weights is None else np.where(found, graph.weights[places], graph.weights.mean())
    types = None if graph.edge_types is None else _types_at(graph, np.where(found, places, graph.num_edges))
    edges = edges if graph.directed and not graph.bipartite else graph.oriented(edges)
    return replace(graph, edges=edges, weights=weights, times=None, edge_types=types)


def _types_at(graph: Graph, places: np.ndarray) -> sparse.csr_array:
    """Rows of `edge_types`, where the row after the last has the asked type, or else the commonest."""
    types, names = graph.edge_types, graph.edge_type_names
    assert types is not None
    usual = np.bincount(types.indices).argmax() if graph.link_type is None else names.index(graph.link_type)
    weights = types.data[types.indices == usual]
    new = np.zeros((1, len(names)), np.float32)
    new[0, usual] = weights.mean() if len(weights) else 1
    return sparse.vstack([types, sparse.csr_array(new)], "csr")[places]


def _latest(graph: Graph, link_of_edge: np.ndarray, count: int) -> np.ndarray:
    """Which links are among about the `count` latest. Links of one time stay on one side of the cut."""
    if graph.times is None:
        raise InputError(f"{graph.name} has no edge times to split by; name their column with `time`")
    times, time_of_edge = np.unique(graph.times[graph.asked], return_inverse=True)
    born = np.full(link_of_edge.max() + 1, len(times))
    np.minimum.at(born, link_of_edge, time_of_edge)
    cuts, sizes = np.unique(born, return_counts=True)
    if len(cuts) < 2:
        raise InputError(f"{graph.name} has too few distinct edge times to split by them")
    later = len(born) - sizes.cumsum()[:-1]
    return born > cuts[np.abs(later - count).argmin()]
