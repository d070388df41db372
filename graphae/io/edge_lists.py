"""Graphs that come as one table: edge lists in their dialects, adjacency matrices and reference lists."""

import re
from dataclasses import replace

import numpy as np

from graphae.data import names, values
from graphae.data.edges import EdgeOptions, graph_from_edges, usual_endpoints
from graphae.data.graph import Graph
from graphae.data.ids import users_ids
from graphae.data.matrices import graph_from_matrix, is_symmetric
from graphae.data.references import graph_from_references
from graphae.data.table import Table
from graphae.messages import note


def graph_from_table(table: Table, options: EdgeOptions) -> tuple[Graph, Table | None, int | None]:
    """The graph; for a bibliography also the table of its papers, and the column of their ids."""
    listing = None if options.references is None else table.position(options.references)
    if listing is None and options.target is None and usual_endpoints(table) is None:
        listing = table.find(names.REFERENCES)
    if listing is not None:
        graph, key = graph_from_references(table, listing, options)
        return graph, table.without(listing), key - (key > listing)
    square = _from_square(table, options) if options.source is None and options.target is None else None
    return square or _from_edge_list(table, options), None, None


def _from_edge_list(table: Table, options: EdgeOptions) -> Graph:
    """SNAP and KONECT say in a comment whether a graph is directed."""
    comments = "\n".join(table.comments)
    if re.match(r"%\s*bip\b", comments):
        return graph_from_edges(table, options.declared(bipartite=True))
    if re.match(r"%\s*asym\b", comments):
        return graph_from_edges(table, options.declared(directed=True))
    if options.directed is not None or not re.search(r"(?mi)^#\s*directed\b", comments):
        return graph_from_edges(table, options)
    graph = graph_from_edges(table, options.declared(directed=True))
    if not is_symmetric(graph.adjacency):
        return graph
    note(f"{table.name} says that it is directed, but every edge goes both ways, so it is read as undirected")
    graph = graph.undirected()
    assert graph.account is not None
    duplicates = graph.account.duplicates + graph.num_edges
    return replace(graph, account=replace(graph.account, edges=graph.num_edges, duplicates=duplicates))


def _from_square(table: Table, options: EdgeOptions) -> Graph | None:
    """A matrix with the same ids across its top and down its side, or a bare one that is plainly square."""
    size = len(table)
    if table.has_header and len(table.names) == size + 1 > 2:
        ids = table.text(0).combine_chunks()
        if ids.to_pylist() != table.names[1:] or len(ids.unique()) < size:
            return None
        cells = [values.numbers(table, column, "correct it") for column in range(1, size + 1)]
        return graph_from_matrix(np.nan_to_num(np.column_stack(cells)), table.name, options, users_ids(ids))
    if table.has_header or len(table.names) != size or size < 3:
        return None
    columns = [values.plain_numbers(table, column) for column in range(size)]
    if any(column is None for column in columns):
        return None
    matrix = np.array(columns).T
    is_plain = size > 5 or np.isin(matrix, (0, 1)).all() or (is_symmetric(matrix) and not matrix.trace())
    return graph_from_matrix(matrix, table.name, options) if is_plain else None
