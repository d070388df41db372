"""Inner products of chosen rows of sparse matrices."""

import numpy as np
from scipy import sparse

_ENTRIES_PER_BLOCK = 1 << 21


def row_overlaps(left: sparse.csr_array, right: sparse.csr_array, pairs: np.ndarray) -> np.ndarray:
    """`left[i] . right[j]` for each pair (i, j). A pair costs its shorter row, so hubs are cheap."""
    left_rows, right_rows = pairs.T
    walk_left = np.diff(left.indptr)[left_rows] <= np.diff(right.indptr)[right_rows]
    overlaps = np.empty(len(pairs), np.float32)
    overlaps[walk_left] = _walk(left, left_rows[walk_left], right, right_rows[walk_left])
    overlaps[~walk_left] = _walk(right, right_rows[~walk_left], left, left_rows[~walk_left])
    return overlaps


def _walk(
    walked: sparse.csr_array, rows: np.ndarray, other: sparse.csr_array, other_rows: np.ndarray
) -> np.ndarray:
    other.sum_duplicates()  # sorts each row, so that look-ups bisect
    overlaps = np.zeros(len(rows), np.float32)
    blocks = np.cumsum(np.diff(walked.indptr)[rows]) // _ENTRIES_PER_BLOCK
    for block in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(blocks)) + 1):
        entries = walked[rows[block]].tocoo()
        if entries.nnz:
            partners = other[other_rows[block][entries.row], entries.col]
            overlaps[block] = np.bincount(entries.row, entries.data * partners, len(block))
    return overlaps
