"""The one graph type that every reader makes and every model takes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy import sparse

from graphae.data.account import Account
from graphae.data.columns import Features
from graphae.data.encoding import FeatureEncoding, RawFeatures
from graphae.messages import InputError
from graphae.ops.sampling import pair_keys

# Temporaries of this many rows stay in cache, where whole columns would each take fresh memory.
_BATCH = 1 << 16
_PER_EDGE = ("edges", "weights", "times", "edge_types")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Graph:
    """Nodes under the user's ids, and the distinct edges between them.

    Attributes:
        ids: An id per node, in the input's order: int64, or objects (text, for a file).
        edges: (m, 2) int64 rows of `ids`, sorted, distinct and without self-loops. An undirected edge is
            stored once, lower row first, or in a bipartite graph from `source_type`.
            `Graph.from_rows` brings any pairs into this form.
        weights: A positive float32 per edge.
        times: A number or datetime64 per edge.
        edge_types: A type name per edge.
        bipartite: Whether every edge joins the two `node_types`. Ids are then distinct within a type only.
        source_type: The type that a bipartite graph's links start from; by default the first node's.
        features: A float32 row per node, dense or CSR.
        labels: A class per node, null where unknown. No model reads it.
        node_types: A type name per node.
        graph_ids: For many small graphs held as one, the graph that each node belongs to.
        node_split: A data set's published "train", "valid" and "test" rows.
        link_split: A data set's published (k, 2) rows: "train", "valid", "test", "valid_negatives" and
            "test_negatives".
        raw_features: The node table's columns and the matrix that the user gave.
        encoding: How `raw_features` became `features`.
        account: What became of each line and column of the input.
        files: What it was read from, which no result may replace.
    """

    ids: np.ndarray
    edges: np.ndarray
    directed: bool = False
    bipartite: bool = False
    source_type: Any = None
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    edge_types: np.ndarray | None = None
    features: Features | None = None
    feature_names: list[str] | None = None
    labels: np.ndarray | None = None
    node_types: np.ndarray | None = None
    graph_ids: np.ndarray | None = None
    node_split: dict[str, np.ndarray] = field(default_factory=dict)
    link_split: dict[str, np.ndarray] = field(default_factory=dict)
    raw_features: RawFeatures | None = None
    encoding: FeatureEncoding | None = None
    account: Account | None = None
    files: tuple[Path, ...] = ()
    name: str = "graph"

    @classmethod
    def from_rows(
        cls,
        ids: np.ndarray,
        pairs: np.ndarray,
        *,
        directed: bool = False,
        weights: np.ndarray | None = None,
        times: np.ndarray | None = None,
        edge_types: np.ndarray | None = None,
        **attributes: Any,
    ) -> Self:
        """Build a graph from (m, 2) rows of `ids` that may repeat, in either direction, or be self-loops.

        Repeats of an edge become one edge with their earliest time, their first type and their largest weight.
        Where there are times, that is the largest at the earliest, so that a split by time shows no later one.
        """
        pairs = np.asarray(pairs, dtype=np.int64).reshape(-1, 2)
        keys = np.empty(len(pairs), dtype=np.int64)
        for start in range(0, len(pairs), _BATCH):
            keys[start : start + _BATCH] = pair_keys(pairs[start : start + _BATCH], len(ids), directed)
        keys[pairs[:, 0] == pairs[:, 1]] = -1
        if weights is None and times is None and edge_types is None:
            keys.sort()
        else:
            order = np.argsort(keys)
            keys = keys[order]
        is_first = keys >= 0
        is_first[1:] &= keys[1:] != keys[:-1]
        edges = np.empty((is_first.sum(), 2), dtype=np.int64)
        np.divmod(keys[is_first], max(len(ids), 1), edges[:, 0], edges[:, 1])

        def merged(how: np.ufunc, per_row: np.ndarray) -> np.ndarray:
            return how.reduceat(per_row[order], np.flatnonzero(is_first))

        earliest = None if times is None else merged(np.minimum, times)
        if weights is not None and times is not None and len(edges):
            is_later = np.empty(len(keys), dtype=bool)
            is_later[order] = times[order] > np.asarray(earliest)[is_first.cumsum() - 1]
            weights = np.where(is_later, 0, weights)
        return cls(
            ids=ids,
            edges=edges,
            directed=directed,
            weights=None if weights is None else merged(np.maximum, weights).astype(np.float32),
            times=earliest,
            edge_types=None if edge_types is None else edge_types[merged(np.minimum, np.arange(len(keys)))],
            **attributes,
        )

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    @property
    def num_features(self) -> int:
        return 0 if self.features is None else self.features.shape[1]

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        """The float32 weights, a row per source; symmetric unless the graph is directed."""
        weights = np.ones(self.num_edges, np.float32) if self.weights is None else self.weights
        ends = self.edges.T.astype(sparse.get_index_dtype(maxval=self.num_nodes), order="C")
        matrix = sparse.csr_array((weights, tuple(ends)), shape=(self.num_nodes, self.num_nodes))
        return matrix if self.directed else (matrix + matrix.T).tocsr()

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many edges touch each node."""
        return np.bincount(self.edges.ravel(), minlength=self.num_nodes)

    @cached_property
    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that a link can start from and end at: the two types if bipartite, else all and all."""
        if self.bipartite and self.node_types is not None:
            starts = self.node_types == (self.node_types[0] if self.source_type is None else self.source_type)
            return np.flatnonzero(starts), np.flatnonzero(~starts)
        return np.arange(self.num_nodes), np.arange(self.num_nodes)

    @cached_property
    def keys(self) -> pd.Index:
        """A distinct text per node, by which nodes are matched across files and saved models."""
        return node_keys(self.ids, self.node_types if self.bipartite else None)

    @cached_property
    def key_hashes(self) -> np.ndarray:
        """A well-mixed uint64 per node that depends on its key alone."""
        return pd.util.hash_array(self.keys.to_numpy(), categorize=False)

    @cached_property
    def side_numbers(self) -> np.ndarray:
        """For each node of a bipartite graph, 0 or 1 by the alphabetical order of the types; else 0."""
        if self.bipartite and self.node_types is not None:
            return (self.node_types != min(self.node_types)).astype(np.int8)
        return np.zeros(self.num_nodes, np.int8)

    def rows_of(self, ids: Any, node_type: str | None = None) -> np.ndarray:
        """The rows of these ids, matched as text; a bipartite graph also needs their type."""
        ids = np.fromiter(ids, dtype=object)  # an id may be a tuple
        rows = self.keys.get_indexer(node_keys(ids, None if node_type is None else np.full(len(ids), node_type)))
        if (rows < 0).any():
            absent = ids[rows < 0]
            others = f" (nor are {len(absent) - 1} more)" if len(absent) > 1 else ""
            raise InputError(f"{node_type or 'node'} {str(absent[0])!r} is not in {self.name}{others}")
        return rows

    def rows_at(self, end: int, ids: Any) -> np.ndarray:
        """The rows of ids that stand as a link's source (`end` 0) or target (1)."""
        return self.rows_of(ids, self._type_at(end))

    def rows_of_pairs(self, pairs: Any) -> np.ndarray:
        """(n, 2) rows, from n x 2 ids."""
        ids = np.asarray(pairs, dtype=object)
        if not ids.size:
            return np.empty((0, 2), np.int64)
        if ids.ndim > 2:  # the ids are tuples
            ids = np.fromiter(chain.from_iterable(pairs), dtype=object).reshape(len(ids), -1)
        if ids.ndim != 2 or ids.shape[1] != 2:
            raise InputError(f"pairs must be n x 2 ids, a source and a target each, not of shape {ids.shape}")
        return np.stack([self.rows_at(end, ids[:, end]) for end in (0, 1)], axis=1)

    def with_edges(self, selection: np.ndarray) -> Self:
        """The same nodes, with the edges chosen by a boolean mask or by sorted positions."""
        per_edge = {name: getattr(self, name) for name in _PER_EDGE}
        return replace(self, **{name: a[selection] for name, a in per_edge.items() if a is not None})

    def undirected(self) -> Self:
        """This graph with a-b and b-a as one edge."""
        return self._rewired(self.ids, self.edges, directed=False) if self.directed else self

    def as_directed(self) -> Self:
        """This graph with each undirected edge as two arcs; in a bipartite graph, as one."""
        if self.directed or self.bipartite:
            return self if self.directed else self._rewired(self.ids, self.edges, directed=True)
        twice = self.with_edges(np.tile(np.arange(self.num_edges), 2))
        return twice._rewired(self.ids, np.vstack([self.edges, self.edges[:, ::-1]]), directed=True)

    def renumbered(self, ids: np.ndarray, rows: np.ndarray, **per_node: Any) -> Self:
        """The same edges between new `ids`, among which the present nodes have `rows`."""
        return replace(self, source_type=self._type_at(0), **per_node)._rewired(ids, rows[self.edges], self.directed)

    def two_sided(self, source_type: Any) -> Self:
        """This graph as a bipartite one of its `node_types`, with every edge starting at that type."""
        marked = replace(self, bipartite=True, source_type=source_type)
        return marked._rewired(self.ids, self.edges, self.directed)

    def oriented(self, pairs: np.ndarray) -> np.ndarray:
        """(m, 2) rows, each turned to start at `source_type` if the graph is bipartite."""
        if not self.bipartite:
            return pairs
        return np.where(np.isin(pairs[:, :1], self.sides[0]), pairs, pairs[:, ::-1])

    def _type_at(self, end: int) -> Any:
        return self.node_types[self.sides[end][0]] if self.bipartite and self.node_types is not None else None

    def _rewired(self, ids: np.ndarray, pairs: np.ndarray, directed: bool) -> Self:
        per_edge = {name: getattr(self, name) for name in _PER_EDGE if name != "edges"}
        moved = replace(self, ids=ids, directed=directed)
        rebuilt = self.from_rows(ids, moved.oriented(pairs), directed=directed, **per_edge)
        per_edge = {name: getattr(rebuilt, name) for name in per_edge}
        return replace(moved, edges=moved.oriented(rebuilt.edges), **per_edge)

    def encoded_as(self, encoding: FeatureEncoding | None) -> Self:
        """This graph with its features made by a model's saved encoding, not by its own.

        A model without an encoding took its features as they were given, so it gets a scaled matrix unscaled.
        """
        raw = self.raw_features or RawFeatures(matrix=self.features)
        if encoding is None and raw.table is None and raw.matrix is not None and self.encoding is not None:
            return replace(self, features=raw.matrix.astype(np.float32, copy=False), encoding=None)
        if encoding is None or encoding == self.encoding:
            return self
        return replace(
            self,
            features=encoding.encode(raw, self.name),
            feature_names=encoding.feature_names,
            raw_features=raw,
            encoding=encoding,
        )

    def __repr__(self) -> str:
        flags = {"directed": self.directed, "bipartite": self.bipartite, "weighted": self.weights is not None}
        parts = [f"{self.num_nodes:,} nodes", f"{self.num_edges:,} edges", f"{self.num_features:,} features"]
        return f"Graph({self.name}: {', '.join(parts + [flag for flag, on in flags.items() if on])})"


def node_keys(ids: np.ndarray, types: np.ndarray | None) -> pd.Index:
    """Each id as text, after its type where that is part of its identity."""
    texts = (normalize("NFC", str(node)) for node in ids.tolist())
    return pd.Index(list(texts if types is None else map("{}:{}".format, types, texts)), dtype=object)
