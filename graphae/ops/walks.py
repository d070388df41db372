"""Short random walks as sparse matrices, pruned so that hubs cannot fill them."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from graphae.ops.overlap import in_blocks

_ENTRIES_PER_BLOCK = 1 << 23


class Walks:
    """Where a walk from each node is after one step, two steps and so on.

    A node passes its share of a walk on only if each neighbour would get at least 1 / (reach * degree of the
    start), as in the push method of Andersen, Chung and Lang (2006). A step therefore costs at most `reach`
    per edge, whatever the degrees. `reach` is `widest`, or less where a second step would otherwise have more
    than `budget` entries.
    """

    def __init__(self, adjacency: sparse.csr_array, widest: int, budget: int) -> None:
        self.step = shares(adjacency)
        self.degrees = np.diff(adjacency.indptr)
        nodes_by_degree = np.bincount(self.degrees.clip(max=widest + 1), minlength=widest + 1)[: widest + 1]
        entries_by_reach = np.cumsum(nodes_by_degree * np.arange(widest + 1) ** 2)
        self.reach = max(2, int(np.searchsorted(entries_by_reach, budget, "right")) - 1)

    def blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """`rows` in runs whose walks take little memory."""
        return in_blocks(rows, (1 + self.degrees[rows].astype(np.int64)) * self.reach, _ENTRIES_PER_BLOCK)

    def starting_at(self, rows: np.ndarray, length: int) -> Iterator[sparse.csr_array]:
        """The chances after 1 to `length` steps, a row per start."""
        chances = self.step[rows]
        yield chances
        # The half keeps rounding from deciding for a node whose degree is exactly the reach.
        least = 1 / ((self.reach + 0.5) * self.degrees[rows].clip(1))
        for _ in range(length - 1):
            floors = least.repeat(np.diff(chances.indptr)) * self.degrees[chances.indices]
            chances = at_least(chances, floors) @ self.step
            yield chances


def shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows that sum to 1; empty rows stay."""
    return scaled(matrix, rows=1 / matrix.sum(1).clip(1e-30))


def scaled(
    matrix: sparse.csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> sparse.csr_array:
    """diag(rows) @ matrix @ diag(columns), sharing the indices of `matrix`."""
    matrix.sort_indices()  # since sorting either one later would scramble the other
    values = matrix.data if rows is None else matrix.data * rows.repeat(np.diff(matrix.indptr))
    return with_values(matrix, values if columns is None else values * columns[matrix.indices])


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape)


def at_least(matrix: sparse.csr_array, floors: np.ndarray | float) -> sparse.csr_array:
    """The entries that reach their floor."""
    return selected(matrix, matrix.data >= floors)


def selected(matrix: sparse.csr_array, wanted: np.ndarray) -> sparse.csr_array:
    """The entries where `wanted` is true."""
    kept = np.flatnonzero(wanted)
    pointers = kept.searchsorted(matrix.indptr).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], pointers), matrix.shape)


def strongest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """The `count` largest entries of each row of a positive matrix; of equals, the first."""
    sizes = np.diff(matrix.indptr)
    rows = np.arange(len(sizes)).repeat(sizes)
    # Positive floats order as their bits do, so one integer sort ranks every row.
    keys = rows << 32 | ~matrix.data.astype(np.float32, copy=False).view(np.uint32)
    wanted = np.empty(matrix.nnz, bool)
    wanted[np.argsort(keys, kind="stable")] = np.arange(matrix.nnz) - matrix.indptr[rows] < count
    return selected(matrix, wanted)
