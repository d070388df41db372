"""A table of edges as a graph: which column is what, and what their values must be."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphae.data import names, values
from graphae.data.account import Account
from graphae.data.graph import Graph
from graphae.data.ids import number_ids, users_ids
from graphae.data.limits import check_limit
from graphae.data.table import Column, Table
from graphae.messages import InputError, note

_SAMPLE = 1000
_WEIGHT_MEND = "correct it, or pass --weight none"
_TIME_MEND = "pass --time none"
# Whole numbers this large in an unnamed column are seconds since 1970, not weights.
_EARLIEST_TIMESTAMP = 1e8


@dataclass(frozen=True, kw_only=True)
class EdgeOptions:
    """What the user said about the edges. None leaves it to the input; "none" turns a column off."""

    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None
    time: Column | None = None
    references: Column | None = None
    directed: bool | None = None
    bipartite: bool | None = None

    def declared(self, *, directed: bool = False, bipartite: bool | None = None) -> "EdgeOptions":
        """These options, with what the file declares where the user said nothing."""
        return replace(
            self,
            directed=directed if self.directed is None else self.directed,
            bipartite=bipartite if self.bipartite is None else self.bipartite,
        )


def is_off(option: object) -> bool:
    """Whether the user gave the word "none", which differs from giving nothing."""
    return option is not None and str(option).lower() == "none"


def graph_from_edges(table: Table, options: EdgeOptions) -> Graph:
    if not len(table):
        raise InputError(f"{table.name} has no edges: it needs a row for each, such as a,b")
    ends = endpoints(table, options)
    sources, targets = (id_text(table, column) for column in ends)
    headings = [table.names[column] for column in ends]
    bipartite = options.bipartite
    if bipartite is None and (bipartite := names.two_kinds(headings) is not None):
        note(f"{table.name}: {' and '.join(headings)} are two types of node (--no-bipartite if they are one)")
    if not bipartite:
        ids, pairs = number_ids(sources, targets)
        _refuse_shortened(ids, table, ends)
        return connect(users_ids(ids), pairs, table, options, ends)

    (starts, start_rows), (finishes, finish_rows) = number_ids(sources), number_ids(targets)
    types = [names.stem(heading) for heading in headings]
    if not table.has_header or types[0] == types[1]:
        types = ["source", "target"]
    ids = pa.concat_arrays([starts, finishes])
    _refuse_shortened(ids, table, ends)
    graph = connect(users_ids(ids), np.hstack([start_rows, len(starts) + finish_rows]), table, options, ends)
    node_types = np.array(types, dtype=object).repeat([len(starts), len(finishes)])
    return replace(graph, bipartite=True, node_types=node_types)


def _refuse_shortened(ids: pa.Array, table: Table, ends: tuple[int, int]) -> None:
    """A spreadsheet saves long ids as 1.23457E+11, which makes one node of many."""
    if pc.any(pc.match_substring(ids, "E+")).as_py():
        for column in ends:
            is_shortened = np.asarray(pc.match_substring_regex(table.text(column), r"^\d\.\d{1,5}E\+[1-9]\d$"))
            table.require(~is_shortened, column, "has lost digits; save the file again with its ids as text")


def id_text(table: Table, column: int) -> pa.ChunkedArray:
    text = table.text(column)
    if (row := pc.index(pc.binary_length(text), 0).as_py()) >= 0:
        raise table.error(row, column, "is where an id should be; fill it in, or delete the row")
    return text


def endpoints(table: Table, options: EdgeOptions) -> tuple[int, int]:
    """The source and target columns: the user's, else those with usual names, else the first two."""
    if len(table.names) < 2:
        raise InputError(f"{table.name} has one column, and an edge needs two; if its rows have two, pass --separator")
    source, target = (None if it is None else table.position(it) for it in (options.source, options.target))
    usual = usual_endpoints(table)
    others = {table.find(names.WEIGHT), table.find(names.TIME), table.find(names.ROW_NUMBER)}
    if table.has_header and not table.names[0]:
        others.add(0)
    rest = sorted(range(len(table.names)), key=others.__contains__)
    if source is None and target is None and not usual and table.has_header and len(rest) > 2:
        lacks_an_end = table.find(["target", "dst", "to"]) == rest[0] or table.find(["source", "src"]) == rest[1]
        if lacks_an_end or rest[1] in others or table.find(names.ID[:2]) in rest[:2]:
            raise InputError(
                f"{table.name}: cannot tell which of {', '.join(table.names[:12])} are an edge's two ends; "
                "name them with --source and --target, or give a table of nodes as --nodes"
            )
        note(f"{table.name}: edges join {table.names[rest[0]]} to {table.names[rest[1]]} (--source, --target)")
    free = iter([column for column in dict.fromkeys([*(usual or ()), *rest]) if column not in (source, target)])
    ends = next(free) if source is None else source, next(free) if target is None else target
    if ends[0] == ends[1]:
        raise InputError(f"{table.name}: --source and --target are the same column; name two")
    if target is None and not usual:
        _refuse_lists(table, *ends)
    return ends


def _refuse_lists(table: Table, source: int, target: int) -> None:
    sources, targets = (np.asarray(pc.match_substring(table.text(end)[:_SAMPLE], ";")) for end in (source, target))
    if not sources.any():
        table.require(~targets, target, f"is a list; pass --references {target}, or --target {target} if it is one id")


def usual_endpoints(table: Table) -> tuple[int, int] | None:
    if not table.has_header:
        return (0, 2) if _holds_triples(table) else None
    found = names.named_endpoints(table.names)
    # Start and end are as often an edge's times, and a and b anything at all.
    if found and names.plain(table.names[found[0]]) not in ("start", "left", "row", "a"):
        return found
    return names.numbered_endpoints(table.names) or names.two_kinds(table.names) or found


def _holds_triples(table: Table) -> bool:
    """Whether rows read as "a -> b" or "ann knows bob"."""
    if len(table.names) < 3:
        return False
    left, middle, right = (set(table.text(column)[:_SAMPLE].to_pylist()) for column in range(3))
    are_signs = not any(map(str.isalnum, "".join(middle)))
    recur = not values.looks_numeric(pa.array(list(left & right), pa.string())).all()
    return not middle & (left | right) and (are_signs or recur)


def connect(
    ids: np.ndarray, pairs: np.ndarray, table: Table, options: EdgeOptions, ends: tuple[int, ...] = ()
) -> Graph:
    """The graph of these pairs of rows, with the weights, times and types in the table's other columns."""
    check_limit("nodes", len(ids), table.name)
    check_limit("edges", len(pairs), table.name)
    direction, one_way = _directions(table, ends)
    weight, time = _weight_and_time(table, options, ends)
    kind = table.find(names.EDGE_TYPE, without=[*ends, direction, weight, time])
    per_edge = {
        "weights": None if weight is None else _weights(table, weight),
        "times": None if time is None else _times(table, time, asked_for=options.time is not None),
        "edge_types": None if kind is None else table.text(kind).to_numpy(),
    }
    directed = bool(one_way.any()) if options.directed is None else options.directed
    if directed and one_way.any() and not one_way.all():
        both_ways = np.append(np.arange(len(pairs)), np.flatnonzero(~one_way))
        pairs = np.vstack([pairs, pairs[~one_way, ::-1]])
        per_edge = {name: None if cells is None else cells[both_ways] for name, cells in per_edge.items()}
    graph = Graph.from_rows(ids, pairs, directed=directed, name=table.name, **per_edge)

    roles = {direction: "direction", weight: "weight", kind: "edge type"}
    roles |= {time: "time"} if graph.times is not None else {}
    roles |= dict(zip(ends, ("source", "target"), strict=False))
    self_loops = int((pairs[:, 0] == pairs[:, 1]).sum())
    account = Account(
        rows=len(pairs),
        edges=graph.num_edges,
        duplicates=len(pairs) - self_loops - graph.num_edges,
        self_loops=self_loops,
        skipped=dict(table.skipped),
        edge_columns={name: roles.get(column, "unused") for column, name in enumerate(table.names)},
    )
    return replace(graph, account=account)


def _directions(table: Table, ends: tuple[int, ...]) -> tuple[int | None, np.ndarray]:
    """Gephi's Type column or one named directed, and which rows it calls one-way."""
    for name, one_way, two_way in (("type", "directed", "undirected"), ("directed", "true", "false")):
        if (column := table.find([name], without=ends)) is not None:
            said = pc.utf8_lower(table.text(column))
            if set(said.unique().to_pylist()) <= {one_way, two_way, "mutual", ""}:
                return column, np.asarray(pc.equal(said, one_way))
    return None, np.zeros(0, dtype=bool)


def _weight_and_time(table: Table, options: EdgeOptions, ends: tuple[int, ...]) -> list[int | None]:
    asked = [options.weight, options.time]
    given = [None if it is None or is_off(it) else table.position(it) for it in asked]
    taken = [*ends, *given]
    found = [table.find(names.WEIGHT, taken), table.find(names.TIME, taken)]
    if len(table) and found[0] is not None and _is_blank(table.cells[found[0]]):
        found[0] = None
    if not table.has_header:
        for column in [column for column in range(len(table.names)) if column not in taken][:2]:
            sample = table.text(column)[:_SAMPLE]
            if values.looks_dated(sample).mean() > 0.5 or _are_timestamps(table, column):
                found[1] = column
            elif column == 2 and values.looks_numeric(sample).mean() >= 0.5:
                found[0] = column
    return [auto if it is None else column for it, column, auto in zip(asked, given, found, strict=True)]


def _is_blank(cells: pa.ChunkedArray) -> bool:
    return cells[0].as_py() in ("", None) and len(cells.unique()) == 1


def _are_timestamps(table: Table, column: int) -> bool:
    cells = values.plain_numbers(table, column)
    return cells is not None and cells.min() >= _EARLIEST_TIMESTAMP


def _weights(table: Table, column: int) -> np.ndarray | None:
    with np.errstate(over="ignore"):
        exact = values.numbers(table, column, _WEIGHT_MEND)
        weights = np.maximum(exact.astype(np.float32), np.finfo(np.float32).tiny)
    table.require((exact > 0) & np.isfinite(weights), column, f"is not a positive weight; {_WEIGHT_MEND}")
    return None if (weights == 1).all() else weights


def _times(table: Table, column: int, asked_for: bool) -> np.ndarray | None:
    try:
        if values.looks_numeric(table.text(column)[:_SAMPLE]).mean() > 0.5:
            times = values.numbers(table, column, f"correct it, or {_TIME_MEND}")
        else:
            times = values.dates(table, column, _TIME_MEND)
        table.require(~np.isnan(times), column, f"is not a time; fill it in, or {_TIME_MEND}")
    except InputError as error:
        # Only a split by time needs the column, and that will then say that the graph has no times.
        if asked_for:
            raise
        note(f"Edge times are not used. {error}")
        return None
    return times
