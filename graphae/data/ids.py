"""From ids as text to row numbers, and back to ids as the user knows them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Below this many cells, starting DuckDB costs more than its hashes save.
_MANY_CELLS = 1_000_000
_MOST_SLOT_BITS = 25


def number_ids(*columns: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids of equally long text columns, as they first appear row by row, and each cell's number.

    Spellings that a reader cannot tell apart are one id, under the first of them.
    """
    many = len(columns[0]) * len(columns) >= _MANY_CELLS
    spellings, numbers = _number_by_hash(columns) if many else _number_by_dictionary(columns)
    whole = without_stray_points(spellings)
    keys = match_keys(whole)
    if not keys.equals(spellings):
        merged = np.asarray(keys.dictionary_encode().indices)
        spellings, numbers = whole.take(np.unique(merged, return_index=True)[1]), merged[numbers]
    return spellings, numbers.reshape(-1, len(columns))


def match_keys(ids: pa.Array) -> pa.Array:
    """Ids with their accents composed, and no-break spaces plain."""
    if pc.all(pc.string_is_ascii(ids), min_count=0).as_py():
        return ids
    return pc.replace_substring(pc.utf8_normalize(ids, "NFC"), "\N{NO-BREAK SPACE}", " ")


def without_stray_points(ids: pa.Array) -> pa.Array:
    """7.0 as 7, where all ids are whole numbers and only some went through a column of floats."""
    if 0 < pc.sum(pc.ends_with(ids, ".0"), min_count=0).as_py() < len(ids):
        is_whole = pc.match_substring_regex(ids, r"^(0|-?[1-9]\d*)(\.0)?$")
        return pc.replace_substring(ids, ".0", "") if pc.all(is_whole).as_py() else ids
    return ids


def users_ids(text: pa.Array) -> np.ndarray:
    """int64 if every id is a plain integer that fits, else the text."""
    try:
        integers = text.cast(pa.int64())
        if integers.cast(pa.string()).equals(text):
            return integers.to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        pass
    return text.to_numpy(zero_copy_only=False)


def as_text(ids: np.ndarray) -> pa.Array:
    return pa.array(ids).cast(pa.string())


def _cells_at(columns: tuple[pa.ChunkedArray, ...], positions: np.ndarray) -> pa.Array:
    """The cells at these positions, counted row by row."""
    rows, sides = np.divmod(positions, len(columns))
    stacked = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())
    return stacked.take(sides * len(columns[0]) + rows).combine_chunks()


def _number_by_dictionary(columns: tuple[pa.ChunkedArray, ...]) -> tuple[pa.Array, np.ndarray]:
    encoded = _cells_at(columns, np.arange(len(columns[0]) * len(columns))).dictionary_encode()
    return encoded.dictionary, np.asarray(encoded.indices)


def _number_by_hash(columns: tuple[pa.ChunkedArray, ...]) -> tuple[pa.Array, np.ndarray]:
    """A hash table waits for memory at every cell. Whole-array passes over the slots do not.

    The first id to reach a slot holds it. The few cells that differ from their slot's holder are then
    numbered by a dictionary, so the result is exact.
    """
    count = len(columns[0]) * len(columns)
    bits = min(count.bit_length() - 1, _MOST_SLOT_BITS)
    slots = _slots(columns, bits)
    index: Any = np.int32 if count < 2**31 else np.int64
    table = np.full(1 << bits, count, dtype=index)
    np.minimum.at(table, slots, np.arange(count, dtype=index))
    firsts = np.sort(table[table < count])
    table[slots[firsts]] = np.arange(len(firsts))
    numbers, holders = table.take(slots), _cells_at(columns, firsts)

    differs = [
        np.asarray(pc.not_equal(holders.take(numbers[side :: len(columns)]), column))
        for side, column in enumerate(columns)
    ]
    displaced = np.flatnonzero(np.column_stack(differs))
    others = _cells_at(columns, displaced).dictionary_encode()
    numbers[displaced] = len(holders) + np.asarray(others.indices)
    order = np.argsort(np.append(firsts, displaced[np.unique(others.indices, return_index=True)[1]]))
    ranks = np.empty(len(order), dtype=index)
    ranks[order] = np.arange(len(order))
    return pa.concat_arrays([holders, others.dictionary]).take(order), ranks.take(numbers)


def _slots(columns: tuple[pa.ChunkedArray, ...], bits: int) -> np.ndarray:
    import duckdb

    cells = pa.table(list(columns), [f"c{side}" for side in range(len(columns))])
    with duckdb.connect() as connection:
        query = f"(hash(columns(*)) >> {64 - bits})::integer"
        return np.column_stack(list(connection.from_arrow(cells).select(query).fetchnumpy().values())).ravel()
