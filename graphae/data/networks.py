"""A networkx graph as a `Graph` and a table of its nodes' attributes."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from graphae.data import names
from graphae.data.edges import EdgeOptions, connect
from graphae.data.graph import Graph
from graphae.data.table import Table
from graphae.messages import InputError, note

_DRAWING = {"viz", "graphics", "pos", "color", "colour", "shape"}
_GEPHI_DRAWING = {"r", "g", "b", "x", "y", "z", "size"}


def graph_from_networkx(network: Any, name: str, options: EdgeOptions) -> tuple[Graph, Table]:
    """An edge without a weight among weighted ones has weight 1, as in networkx."""
    rows = {node: row for row, node in enumerate(network)}
    links = [link for link in network.edges(data=True) if link[2].get("predicted") is not True]
    if guessed := network.number_of_edges() - len(links):
        note(f"{name}: left out {guessed:,} edges that are marked as predicted")
    pairs = np.array([(rows[source], rows[target]) for source, target, _ in links], dtype=np.int64)
    keys = {key for *_, attributes in links for key in attributes}
    defaults = {key: 1 for key in keys if names.plain(str(key)) in names.WEIGHT}
    defaults |= network.graph.get("edge_default", {})
    edges = Table.of_records(f"{name}'s edges", [defaults | attributes for *_, attributes in links])
    graph = connect(_ids(list(rows)), pairs.reshape(-1, 2), edges, options.declared(directed=network.is_directed()))

    defaults = network.graph.get("node_default", {})
    nodes = Table.of_records(f"{name}'s nodes", [defaults | it for it in network.nodes.values()])
    drawing = _DRAWING | (_GEPHI_DRAWING if {"r", "g", "b"} <= set(nodes.names) else set())
    nodes = nodes.without(*(column for column, key in enumerate(nodes.names) if key in drawing))
    return as_two_sided(replace(graph, name=name), nodes, options.bipartite)


def as_two_sided(graph: Graph, nodes: Table, bipartite: bool | None) -> tuple[Graph, Table]:
    """Make the graph bipartite, if asked to or if its nodes have networkx's `bipartite` attribute."""
    if bipartite is False:
        return graph, nodes
    for name in names.NODE_TYPE if bipartite else ["bipartite"]:
        if (column := nodes.find([name])) is not None:
            types = nodes.text(column).to_numpy()
            if len(set(types)) == 2 and (types[graph.edges[:, 0]] != types[graph.edges[:, 1]]).all():
                # networkx numbers the sides, and links start from side 0.
                source_type = "0" if "0" in types else types[0]
                return replace(graph, node_types=types).two_sided(source_type), nodes.without(column)
    if bipartite:
        raise InputError(f"{graph.name}: give each node a 'type', of two, such that every edge joins both")
    return graph, nodes


def _ids(nodes: list[Any]) -> np.ndarray:
    if all(isinstance(node, Integral) and abs(int(node)) < 2**63 for node in nodes):
        return np.array(nodes, dtype=np.int64)
    if len(set(map(str, nodes))) < len(nodes):
        raise InputError("two nodes are spelled alike, as 1 and '1' are; give them distinct names")
    return np.fromiter(nodes, dtype=object, count=len(nodes))
