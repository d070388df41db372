"""Inner products of chosen rows of sparse matrices."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from graphae.ops.sparse_rows import in_blocks

_ENTRIES_PER_BLOCK = 1 << 20
# Looking one entry up costs about as much as merging past this many.
_LOOK_UP_COST = 12


def row_overlaps(left: sparse.csr_array, right: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """`left[i] . right[j]` for each pair (i, j)."""
    overlaps = np.zeros(len(pairs), np.float32)
    for chosen, products in row_products(left, right, pairs):
        overlaps[chosen] = products @ np.ones(products.shape[1], np.float32)
    return overlaps


def entries_at(matrix: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """`matrix[i, j]` for each pair (i, j)."""
    matrix.sum_duplicates()
    entries, filled = np.zeros(len(pairs), np.float32), _sizes(matrix, pairs[:, 0]) > 0
    rows, columns = pairs[filled].T
    entries[filled] = _bisected(matrix, matrix.indptr[rows].astype(np.int64), _sizes(matrix, rows), columns)
    return entries


def row_products(
    left: sparse.csr_array, right: sparse.csr_array, pairs: np.ndarray
) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """`left[i] * right[j]` for each pair (i, j), in blocks: the positions of some pairs, and a row for each.

    A pair costs a small multiple of its shorter row, so hubs are cheap.
    """
    left.sum_duplicates()  # sorts each row
    right.sum_duplicates()
    left_rows, right_rows = pairs.T
    left_sizes, right_sizes = _sizes(left, left_rows), _sizes(right, right_rows)
    left_is_long, right_is_long = left_sizes > _LOOK_UP_COST * right_sizes, right_sizes > _LOOK_UP_COST * left_sizes
    for chosen in _blocks(~left_is_long & ~right_is_long, left_sizes + right_sizes):
        yield chosen, left[left_rows[chosen]].multiply(right[right_rows[chosen]])
    for chosen in _blocks(right_is_long, left_sizes):
        yield chosen, _looked_up(left[left_rows[chosen]], right, right_rows[chosen])
    for chosen in _blocks(left_is_long, right_sizes):
        yield chosen, _looked_up(right[right_rows[chosen]], left, left_rows[chosen])


def _blocks(wanted: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    chosen = np.flatnonzero(wanted & (sizes > 0))
    return in_blocks(chosen, sizes[chosen], _ENTRIES_PER_BLOCK) if len(chosen) else []


def _sizes(matrix: sparse.csr_array, rows: np.ndarray) -> np.ndarray:
    return (matrix.indptr[rows + 1] - matrix.indptr[rows]).astype(np.int64)


def _looked_up(short: sparse.csr_array, long: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
    """`short * long[rows]`."""
    counts = np.diff(short.indptr)
    places, spans = long.indptr[rows].astype(np.int64).repeat(counts), _sizes(long, rows).repeat(counts)
    short.data = short.data * _bisected(long, places, spans, short.indices)
    short.eliminate_zeros()
    return short


def _bisected(matrix: sparse.csr_array, places: np.ndarray, spans: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The value at each column, in the run of entries with that start and length. SciPy would scan the runs."""
    for _ in range(int(spans.max(initial=1) - 1).bit_length()):
        halves = spans >> 1
        places += halves * (matrix.indices.take(places + halves) <= columns)
        spans -= halves
    return matrix.data.take(places) * (matrix.indices.take(places) == columns)
