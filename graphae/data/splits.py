"""Holding edges out, so that nothing of them reaches training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from graphae.data.graph import Graph
from graphae.messages import InputError, unknown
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


def non_edges(graph: Graph) -> NonEdges:
    """The pairs that could be edges of this graph, and are not."""
    return NonEdges(EdgeSet(graph.edges, graph.num_nodes, graph.directed), graph.sides)


def hold_out(graph: Graph, share: float, rng: np.random.Generator, by: str = "random") -> tuple[Graph, HeldOut]:
    """The graph without a share of its edges; and those, with as many uniform non-edges.

    a to b and b to a leave together, since either gives the other away.
    """
    links, link_of_edge = np.unique(pair_keys(graph.edges, graph.num_nodes, directed=False), return_inverse=True)
    count = round(share * len(links))
    if not 0 < count < len(links):
        raise InputError(f"{graph.name} has too few edges ({len(links):,}) to hold out {share:.0%} of them")
    leaves = rng.permutation(len(links)) < count if by == "random" else _latest(graph, link_of_edge, count)
    held = leaves[link_of_edge]
    return graph.with_edges(~held), HeldOut(graph.edges[held], non_edges(graph).sample_distinct(held.sum(), rng))


def split_links(graph: Graph, valid: float = 0.05, test: float = 0.10, by: str = "random", seed: int = 0) -> LinkSplit:
    """Split the edges at random, or by time with the latest as the test part.

    The validation part is drawn as if the test edges did not exist, its negatives included.
    """
    if by not in ("random", "time"):
        raise unknown("split", by, ("random", "time"))
    if not (valid >= 0 and test > 0 and valid + test < 1):
        raise InputError(f"the validation and test shares ({valid:g} and {test:g}) must leave some edges to train on")
    test_rng, valid_rng = np.random.default_rng(seed).spawn(2)
    known, tested = hold_out(graph, test, test_rng, by)
    if round(valid * graph.num_edges) < 1:
        return LinkSplit(known, None, tested)
    return LinkSplit(*hold_out(known, valid / (1 - test), valid_rng, by), tested)


def given_split(graph: Graph, parts: Mapping[str, np.ndarray], seed: int = 0) -> LinkSplit:
    """The split whose "train", "valid", "test", "valid_negatives" and "test_negatives" are these (k, 2) rows.

    Without "train", the graph's other edges train. Negatives that are not given are drawn uniformly.
    """
    held = {name: parts[name] for name in ("valid", "test") if len(parts.get(name, ()))}
    if "test" not in held:
        raise InputError("the split has no test edges")
    if "train" in parts:
        train = with_pairs(graph, parts["train"])
    else:
        hidden = EdgeSet(np.concatenate(list(held.values())), graph.num_nodes, directed=False)
        train = graph.with_edges(~hidden.contains(graph.edges))
    known, split = train.edges, {}
    for (name, positives), rng in zip(held.items(), np.random.default_rng(seed).spawn(2), strict=False):
        known = np.concatenate([known, positives])
        negatives = parts.get(f"{name}_negatives")
        if negatives is None or not len(negatives):
            negatives = non_edges(with_pairs(graph, known)).sample_distinct(len(positives), rng)
        split[name] = HeldOut(positives, negatives)
    return LinkSplit(train, split.get("valid"), split["test"])


def with_pairs(graph: Graph, pairs: np.ndarray) -> Graph:
    """The same nodes with these pairs as the edges. One that the graph lacks gets its mean weight."""
    edges = Graph.from_rows(graph.ids, pairs, directed=graph.directed).edges
    keys = pair_keys(graph.edges, graph.num_nodes, graph.directed)
    wanted = pair_keys(edges, graph.num_nodes, graph.directed)
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    found = keys[places] == wanted
    if found.all():
        return graph.with_edges(places)
    weights = None if graph.weights is None else np.where(found, graph.weights[places], graph.weights.mean())
    return replace(graph, edges=graph.oriented(edges), weights=weights, times=None, edge_types=None)


def _latest(graph: Graph, link_of_edge: np.ndarray, count: int) -> np.ndarray:
    """Which links are among about the `count` latest. Links of one time stay on one side of the cut."""
    if graph.times is None:
        raise InputError(f"{graph.name} has no edge times to split by; name their column with `time`")
    times, time_of_edge = np.unique(graph.times, return_inverse=True)
    born = np.full(link_of_edge.max() + 1, len(times))
    np.minimum.at(born, link_of_edge, time_of_edge)
    cuts, sizes = np.unique(born, return_counts=True)
    if len(cuts) < 2:
        raise InputError(f"{graph.name} has too few distinct edge times to split by them")
    later = len(born) - sizes.cumsum()[:-1]
    return born > cuts[np.abs(later - count).argmin()]
