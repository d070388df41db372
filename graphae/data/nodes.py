"""Joining a table of nodes to a graph by id, and making labels and features of its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphae.data import names, values
from graphae.data.edges import id_text, is_off
from graphae.data.encoding import FeatureEncoding, RawFeatures
from graphae.data.graph import Features, Graph
from graphae.data.ids import as_text, as_whole_numbers, match_keys, users_ids
from graphae.data.kinds import is_label_name
from graphae.data.table import Column, Table
from graphae.messages import InputError, note

# Sharing less than this of the smaller set of ids means that the files do not belong together.
_LEAST_MATCH = 0.1
_MOST_ID_CANDIDATES = 50
_TOTALS = ("total", "totals", "sum", "grand total")


@dataclass(frozen=True, kw_only=True)
class NodeOptions:
    """What the user said about the node table. None leaves it to the table; "none" turns the label off."""

    node_id: Column | None = None
    label: Column | None = None
    columns: Mapping[Column, str] = field(default_factory=dict)


def join_nodes(graph: Graph, table: Table, node_id: Column | None) -> tuple[Graph, Table, dict[int, str]]:
    """The graph with the table's nodes first, the table with a row per node, and the columns that joined."""
    if not len(table):
        raise InputError(f"{table.name} has no rows: it needs one for each node, with its id")
    known = as_text(graph.ids)
    column = _id_column(table, known) if node_id is None else table.position(node_id)
    table = _without_totals(table, column, known)
    listed = id_text(table, column).combine_chunks()
    spellings = as_whole_numbers(pa.concat_arrays([listed, known]))
    keys = match_keys(spellings)
    roles = {column: "id"}
    types = graph.node_types
    if graph.bipartite and types is not None:
        type_column, listed_types = _types_of_rows(graph, table, column, keys)
        roles |= {} if type_column is None else {type_column: "node type"}
        types = np.concatenate([listed_types, types])
        keys = pc.binary_join_element_wise(pa.array(types, pa.string()), keys, ":")

    numbers = np.asarray(keys.dictionary_encode().indices)
    _check_ids(graph, table, column, numbers)
    firsts = np.unique(numbers, return_index=True)[1]
    joined = graph.renumbered(
        users_ids(spellings.take(firsts)),
        numbers[len(table) :],
        node_types=None if types is None else types[firsts],
    )
    rows = np.where(firsts < len(table), firsts, -1)
    absent = int((rows < 0).sum())
    counts = {"node_rows": len(table), "nodes_without_row": absent, "node_lines_skipped": dict(table.skipped)}
    return _accounting(joined, **counts), table.take(rows), roles


def _id_column(table: Table, known: pa.Array) -> int:
    """A column with a usual name, unless another holds far more of the graph's ids."""
    if not table.has_header:
        return 0
    usual = [at for name in names.ID if (at := table.find([name])) is not None]
    usual += [at for at, name in enumerate(table.names) if names.stem(name) in names.KIND_OF]
    others = list(range(min(len(table.names), _MOST_ID_CANDIDATES)))
    # Row numbers match integer ids by chance, so the column after them wins a tie.
    if names.plain(table.names[0]) in ("", *names.ROW_NUMBER):
        others[:2] = reversed(others[:2])
    matches = {at: pc.sum(pc.is_in(table.text(at).unique(), known)).as_py() for at in [*usual, *others]}
    best = max(matches, key=matches.__getitem__)
    named = next((at for at in usual if matches[at] >= matches[best] / 2), None)
    return best if named is None else named


def _without_totals(table: Table, column: int, known: pa.Array) -> Table:
    last = table.text(column)[-1].as_py()
    if last.lower().rstrip(":") not in _TOTALS or pc.index(known, last).as_py() >= 0:
        return table
    note(f"{table.name}: row {table.rows[-1]} holds totals, and is skipped")
    return table.skipping(table.rows == table.rows[-1], "totals")


def _types_of_rows(graph: Graph, table: Table, column: int, keys: pa.Array) -> tuple[int | None, np.ndarray]:
    """Which side each row describes: as a type column says, as the id column is named, or as its id shows."""
    assert graph.node_types is not None
    sides = graph.node_types[[0, -1]]
    for name in names.NODE_TYPE:
        if (type_column := table.find([name])) is not None:
            said = pc.utf8_lower(table.text(type_column)).to_numpy()
            if np.isin(said, sides).all():
                return type_column, said
    if (named := names.stem(table.names[column])) in sides:
        return None, np.full(len(table), named, dtype=object)
    listed, known = keys[: len(table)], keys[len(table) :]
    on_first, on_second = (np.asarray(pc.is_in(listed, known.take(rows))) for rows in graph.sides)
    problem = f"could be of either type, {' or '.join(sides)}; add a column 'type' that says which"
    table.require(~(on_first & on_second), column, problem)
    if on_first.any() and on_second.any():
        table.require(on_first | on_second, column, problem)
    return None, sides[(on_second if on_first.any() else np.ones(len(table))).astype(int)]


def _check_ids(graph: Graph, table: Table, column: int, numbers: np.ndarray) -> None:
    listed = numbers[: len(table)]
    if (repeated := listed != np.arange(len(table))).any():
        row = repeated.argmax()
        raise table.error(row, column, f"already has row {table.rows[listed[row]]}; keep one row per node")
    matched = int((numbers[len(table) :] < len(table)).sum())
    if matched <= _LEAST_MATCH * min(len(table), graph.num_nodes) - (matched > 0):
        raise InputError(
            f"{table.name}: only {matched:,} of the {len(table):,} ids in column {table.names[column]!r} "
            f"(such as {table.text(column)[0].as_py()!r}) are in {graph.name} (such as {str(graph.ids[0])!r}); "
            "spell the ids alike, or name their column with --node-id"
        )


def with_attributes(
    graph: Graph,
    table: Table | None,
    options: NodeOptions,
    roles: Mapping[int, str] | None = None,
    matrix: Features | None = None,
) -> Graph:
    """The graph with labels and features, from a table and a matrix that have a row per node."""
    kinds = dict(options.columns)
    if table is None:
        if kinds or not (options.label is None or is_off(options.label)):
            raise InputError(f"{graph.name} has no node columns to choose from; give a node file (--nodes)")
    else:
        roles = dict(roles or {})
        chosen = {table.position(column): kind for column, kind in kinds.items() if column != "*"}
        label = label_column(table, options.label, {*roles, *chosen})
        if label is not None:
            graph, roles[label] = replace(graph, labels=labels_in(table, label)), "label"
        for column in roles.keys() & chosen.keys():
            raise InputError(f"{table.name}: {table.names[column]!r} is the {roles[column]}, never a feature")
        graph = _accounting(graph, node_columns={table.names[column]: role for column, role in roles.items()})
        kinds = {table.names[column]: kind for column, kind in chosen.items()}
        kinds |= {"*": options.columns["*"]} if "*" in options.columns else {}
        table = table.without(*roles)
    if matrix is None and (table is None or not table.names):
        return graph
    raw = RawFeatures(table, matrix)
    return replace(graph, raw_features=raw).encoded_as(FeatureEncoding.learn(raw, kinds))


def label_column(table: Table, label: Column | None, taken: set[int]) -> int | None:
    if label is not None:
        return None if is_off(label) else table.position(label)
    free = [column for column in range(len(table.names)) if column not in taken]
    if table.has_header:
        # A label column without repeats, as Gephi writes one, holds the nodes' names.
        has_x = table.find(["x"]) is not None
        named = [at for at in free if is_label_name(table.names[at])]
        named = [at for at in named if not (has_x and names.plain(table.names[at]) == "y")]
        return next((column for column in named if _holds_classes(table, column)), None)
    textual = [column for column in free if not _holds_numbers(table, column)]
    return textual[0] if textual == [len(table.names) - 1] else None


def _holds_numbers(table: Table, column: int) -> bool:
    if values.plain_numbers(table, column) is not None:
        return True
    text = table.text(column)
    return bool((values.looks_numeric(text) | values.is_missing(text)).mean() > 0.5)


def _holds_classes(table: Table, column: int) -> bool:
    text = table.text(column)
    text = text.filter(pc.not_equal(text, ""))
    return 0 < len(text.unique()) <= max(0.8 * len(text), 2)


def labels_in(table: Table, column: int) -> np.ndarray:
    text = table.text(column).combine_chunks()
    known = ~np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(["", "na", "n/a", "nan", "null", "#n/a", "?"])))
    classes = users_ids(match_keys(as_whole_numbers(text.filter(known))))
    if known.all():
        return classes
    labels = np.full(len(table), None, dtype=object)
    labels[known] = classes
    return labels


def _accounting(graph: Graph, **entries: Any) -> Graph:
    return graph if graph.account is None else replace(graph, account=replace(graph.account, **entries))
