"""A hypergraph that lists each hyperedge's members, on a line or in a cell, as the graph of its memberships."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from graphae.data import names
from graphae.data.edge_columns import EdgeOptions
from graphae.data.edges import graph_from_edges
from graphae.data.graph import Graph
from graphae.data.limits import check_limit
from graphae.data.table import Table
from graphae.io.dialects import SPACES, Dialect, find_dialect
from graphae.io.formulas import unescape
from graphae.io.sources import Source
from graphae.messages import InputError, note

_SAMPLE = 200
_MOST_TITLES = 20
_LIST = re.compile(r"[;|,]|^[\[{(].*[\]})]$|^\d+( \d+)+$")
_NAMED_LINE = re.compile(r"([^\s:]+):\s+(.*)")
_ROWS_TO_JUDGE = 5


def read_hyperedges(source: Source, header: bool | None, separator: str | None) -> Table:
    """Text whose lines may have any number of cells. Those of a ragged file become one column of lists."""
    lines = source.text().splitlines(keepends=True)
    check_limit("characters in a line", max(map(len, lines), default=0), source.name)
    dialect = _dialect([line for line in lines if line.strip()][:_SAMPLE], separator)
    skipped: Counter[str] = Counter()
    rows: list[list[str]] = []
    numbers, number = [], 1
    for taken, cells in dialect.records(map(dialect.simplified, lines)):
        if taken < 0:
            raise InputError(f'{source.name}, row {number}: a quote opens and never closes; close it, or write it ""')
        if isinstance(cells, str) or not any(cells):
            skipped["comment" if isinstance(cells, str) else "blank"] += taken
        elif not rows and re.fullmatch(r"sep=.?", cells[0]):
            skipped["title"] += taken
        else:
            rows.append(cells)
            numbers.append(number)
        number += taken
    if not rows:
        raise InputError(f"{source.name} is empty: it has no rows; export it again")
    headings = []
    top = next((at for at, row in enumerate(rows[:_MOST_TITLES]) if sum(map(_is_heading, row)) > 1), 0)
    if header or (header is None and _is_header(rows[top:], source.name)):
        headings = rows[top][: max(at for at, name in enumerate(rows[top]) if name) + 1]
        rows, numbers = rows[top + 1 :], numbers[top + 1 :]
        skipped += Counter(title=top, header=1)
    if any(names.plain(name) in names.MEMBERS for name in headings[:-1]):
        for number in (number for number, row in zip(numbers, rows, strict=True) if any(row[len(headings) :])):
            raise InputError(f"{source.name}, row {number}: more cells than headings; put quotes round the members")
    cells = _cells(rows, headings, is_spaced=dialect.separator == SPACES)
    return Table(source.name, cells, np.array(numbers, np.int64), bool(headings), dict(skipped))


def _dialect(lines: list[str], separator: str | None) -> Dialect:
    found = find_dialect(lines, separator).separator
    if separator is None and found == SPACES:  # as it is when most hyperedges have one member
        lines = [line for line in lines if not Dialect(SPACES).is_comment(line)]
        text = "".join(lines)
        tabs_are_spaces = "".join(text.split()).isdecimal() and any(line.count("\t") != 1 for line in lines)
        found = next((mark for mark in "\t;|," if mark in text and not tabs_are_spaces), SPACES)
    return Dialect(found)


def _is_header(rows: list[list[str]], name: str) -> bool:
    """Whether the first row has usual headings, such as `member1,member2`, that are no member below."""
    first = [cell for cell in rows[0] if cell]
    if any(cell in first for row in rows[1:] for cell in row):
        return False
    words = [cell.rstrip("0123456789_ ") for cell in first]
    if any(map(_is_heading, words)) and not any(cell.startswith(words[0]) for row in rows[1:] for cell in row):
        return True
    are_numbers = all(cell.isdecimal() for row in rows[1:_SAMPLE] for cell in row if cell)
    if len(rows) > 1 and all(words) and (are_numbers or (_has_lists(rows[1:]) and not _has_lists([first]))):
        return True
    if len(rows) > _ROWS_TO_JUDGE and all(words):
        note(f"{name}: {', '.join(first[:3])} is read as a hyperedge (--header if it is the header)")
    return False


def _is_heading(cell: str) -> bool:
    return names.is_heading(cell) or names.is_heading(cell.removesuffix("s"))


def _has_lists(rows: list[list[str]]) -> bool:
    return any(";" in cell or "|" in cell for row in rows[:_SAMPLE] for cell in row)


def _cells(rows: list[list[str]], headings: list[str], is_spaced: bool) -> pa.Table:
    """Under a header, cells beyond the last heading belong to it, as in `group,members` above `g,a,b,c`."""
    if not headings and rows and all(_NAMED_LINE.fullmatch(" ".join(row[:2])) for row in rows):
        starts = [re.split(r":\s*$|:\s+", row[0], maxsplit=1) for row in rows]
        rows = [[*start, *row[1:]] for start, row in zip(starts, rows, strict=True)]
        headings = ["hyperedge", "members"]
    elif not headings and len(set(map(len, rows))) == 1 and not is_spaced:
        is_listing = [any(map(_LIST.search, column)) for column in zip(*rows[:_SAMPLE], strict=True)]
        if sum(is_listing) == 1:
            headings = ["members" if it else f"column {at}" if at else "hyperedge" for at, it in enumerate(is_listing)]
    headings = headings or ["members"]
    last = len(headings) - 1
    columns = [pa.array([row[at] if at < len(row) else "" for row in rows], pa.string()) for at in range(last)]
    tails = [[cell for cell in row[last:] if cell] for row in rows]
    is_ragged = any(len(tail) > 1 for tail in tails)
    return pa.table([*columns, pa.array(tails if is_ragged else ["".join(it) for it in tails])], headings)


def graph_from_hyperedges(table: Table, options: EdgeOptions) -> Graph:
    """`--source` names the members' column, and `--target` the hyperedges' names, which else count from 1."""
    if not len(table):
        raise InputError(f"{table.name} has no hyperedges: it needs a row for each, such as a,b,c")
    listing = _member_columns(table, options)
    if not listing:
        if options.source is None and options.target is None and not names.two_kinds(table.names):
            raise InputError(f"{table.name}: cannot tell which column has the members; name it with --source")
        return graph_from_edges(table, options.declared(bipartite=True))
    lists = [_lists(table, column, is_plural=len(listing) == 1) for column in listing]
    members = [[it for cell in cells for it in cell] for cells in zip(*lists, strict=True)]
    key = _name_column(table, listing, options)
    if options.target is not None and key in listing:
        titles, members = [cells[0] for cells in members], [cells[1:] for cells in members]
    else:
        titles = list(map(str, range(1, len(table) + 1))) if key is None else table.text(key).to_pylist()
        if key is None and len(table) > _ROWS_TO_JUDGE and _first_members_are_lone(members):
            note(f"{table.name}: no line's first member recurs; if it is the hyperedge's name, pass --target 0")
    sizes = np.array(list(map(len, members)))
    rows = np.arange(len(table)).repeat(sizes)
    others = table.skipping(sizes == 0, "empty hyperedge").skipped
    rest = replace(table.without(key, *listing).take(rows), skipped=others)
    ends = {"node": [it for cells in members for it in cells], "hyperedge": [titles[row] for row in rows]}
    columns = {name: unescape(pa.array(cells, pa.string()).to_pandas()).tolist() for name, cells in ends.items()}
    columns |= dict(zip(rest.names, rest.cells.columns, strict=True))
    memberships = replace(rest, cells=Table.of(table.name, columns).cells, has_header=True)
    return graph_from_edges(memberships, replace(options, source=0, target=1).declared(bipartite=True))


def _member_columns(table: Table, options: EdgeOptions) -> list[int]:
    """The column of lists, or all those that hold one member each; none, if each row is one membership."""
    if options.source is not None:
        column = table.position(options.source)
        return [column] if _holds_lists(table, column) or options.target is None else []
    listing = [column for column in range(len(table.names)) if _holds_lists(table, column)]
    if (named := table.find(names.MEMBERS)) is not None:
        return [named]
    stems = [name.rstrip("0123456789") for name in table.names]
    if not table.has_header or len(table.names) == 1:
        return listing[-1:] or list(range(len(table.names)))
    numbered = [at for at, stem in enumerate(stems) if stems.count(stem) > 1]
    plural = [at for at in listing if names.plain(table.names[at]).endswith("s")]
    return numbered or (plural if len(plural) == 1 else listing if len(listing) == 1 else [])


def _name_column(table: Table, listing: list[int], options: EdgeOptions) -> int | None:
    if options.target is not None:
        return table.position(options.target)
    others = [column for column in range(len(table.names)) if column not in listing]
    is_value = {*names.WEIGHT, *names.TIME, *names.EDGE_TYPE, *names.GRAPH}
    others = [column for column in others if names.plain(table.names[column]) not in is_value]
    named = [column for column in others if names.stem(table.names[column]) in names.HYPEREDGE]
    return next(iter(named or [column for column in others if len(table.text(column).unique()) == len(table)]), None)


def _holds_lists(table: Table, column: int) -> bool:
    is_nested = pa.types.is_nested(table.cells[column].type)
    return is_nested or any(map(_LIST.search, table.text(column)[:_SAMPLE].to_pylist()))


def _lists(table: Table, column: int, is_plural: bool) -> list[list[str]]:
    """Spaces part a cell's members only if nothing else does and every word has a digit."""
    if pa.types.is_nested(table.cells[column].type):
        return [[str(item) for item in cell or ()] for cell in table.cells[column].to_pylist()]
    cells = table.text(column).to_pylist()
    if not is_plural:
        return [[cell] if cell else [] for cell in cells]
    if all(re.fullmatch(r"([\[{(].*[\]})])?", cell) for cell in cells):
        cells = [cell[1:-1] for cell in cells]
    whole = " ".join(cells)
    are_codes = all(re.search(r"\d", word) for word in whole[:2000].split()[:-1])
    separator = next((mark for mark in ";|," if mark in whole), None if are_codes else ";")
    return [[item for part in cell.split(separator) if (item := _unquoted(part.strip()))] for cell in cells]


def _unquoted(item: str) -> str:
    return item[1:-1] if len(item) > 1 and item[0] == item[-1] in "'\"" else item


def _first_members_are_lone(members: list[list[str]]) -> bool:
    counts = Counter(it for cells in members for it in cells)
    return max(counts.values(), default=0) > 1 and all(counts[cells[0]] == 1 for cells in members if cells)
