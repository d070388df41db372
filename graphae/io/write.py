"""Tables to files, in the format of the file's extension."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from graphae.io import formulas
from graphae.io.atomic import replacing
from graphae.io.workbook import write_workbook
from graphae.messages import InputError, note

Location = str | os.PathLike[str]


def write_table(table: pd.DataFrame, path: Location | None = None) -> None:
    """Write CSV, TSV, Parquet, JSON Lines or xlsx. Without a path, print CSV."""
    if path is None:
        _print_csv(table)
        return
    check_output(path, inputs=())
    with replacing(path) as draft:
        try:
            _WRITERS[Path(path).suffix.lower()](table, draft)
        except duckdb.IOException as error:
            raise OSError(str(error)) from error


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """The table for a plain CSV file, in which no text may run as a spreadsheet's formula."""
    table = _mixed_as_text(table)
    escaped = pd.DataFrame({name: formulas.escape(cells) for name, cells in table.items()}, copy=False)
    if changed := [str(name) for name in table if not escaped[name].equals(table[name])]:
        note(
            f"Put an apostrophe before text in {', '.join(changed)} that a spreadsheet would run as a formula; "
            "graphae removes it when reading, and Parquet keeps such text exact"
        )
    return escaped


def _write_delimited(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    with duckdb.connect() as database:
        database.from_arrow(_as_arrow(without_formulas(table))).write_csv(str(path), sep=separator)


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    parquet.write_table(_as_arrow(_mixed_as_text(table)), path)


def _write_json_lines(table: pd.DataFrame, path: Path) -> None:
    with duckdb.connect() as database:
        database.register("result", _as_arrow(_mixed_as_text(table)))
        database.execute("COPY result TO ? (FORMAT json)", [str(path)])


def _print_csv(table: pd.DataFrame) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        _write_delimited(table, path)
        with path.open(encoding="utf-8", newline="") as text:
            shutil.copyfileobj(text, sys.stdout)


def _mixed_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A file's column has one type, where a networkx graph's ids may be numbers, text and tuples at once."""
    mixed = [
        name
        for name, cells in table.items()
        if cells.dtype == object and pd.api.types.infer_dtype(cells) not in ("string", "floating", "boolean")
    ]
    table = table.reset_index(drop=True)
    for name in mixed:
        table[name] = table[name].map(str, na_action="ignore")
    return table


def _as_arrow(table: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": _write_delimited,
    ".tsv": partial(_write_delimited, separator="\t"),
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".xlsx": lambda table, path: write_workbook(_mixed_as_text(table), path),
}
TABLE_SUFFIXES = tuple(_WRITERS)


def check_output(path: Location | None, inputs: Iterable[Location], suffixes: Collection[str] = TABLE_SUFFIXES) -> None:
    """Refuse, before any work is done, a path that results cannot or must not be written to."""
    if path is None:
        return
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file, such as {path / 'results'}{next(iter(suffixes))}")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot tell a format from the name {path}; end it in {', '.join(suffixes)}")
    target = path.resolve()
    if target.exists() and any(Path(given).exists() and target.samefile(given) for given in inputs):
        raise InputError(f"{path} is an input, which results never replace; choose another name")
    nearest = next(folder for folder in target.parents if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot write {path}: {nearest} is not a writable folder; choose another place")


def check_folder(folder: Location, names: Iterable[str], inputs: Collection[Location]) -> None:
    """`check_output` for files of fixed names in one folder."""
    for name in names:
        check_output(Path(folder) / name, inputs, [Path(name).suffix])
