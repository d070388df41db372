"""Which pairs are worth scoring, when there are too many to score them all."""

import numpy as np
from scipy import sparse
from torch import Tensor

from graphae.data.graph import Graph
from graphae.ops.neighbours import nearest
from graphae.ops.sparse_rows import in_blocks, scaled, selected, shares, strongest

_NARROWEST_BEAM = 32
_ENTRIES_PER_BLOCK = 1 << 23


class Candidates:
    """Sources of likely targets. Each answers with a sparse row per node asked, whose entries are the targets.

    Args:
        landmarks: Codes in which a node's likely partners are near it.
        favourites: Targets that are likely from almost anywhere.
        count: How many targets each source offers for a node.
    """

    def __init__(self, known: Graph, landmarks: list[Tensor], favourites: np.ndarray, count: int) -> None:
        self.known, self.favourites, self.count = known, favourites, count
        self.beam = max(_NARROWEST_BEAM, count)
        self.step = shares(known.undirected().adjacency)
        # A hub passes a walk on to its best-connected neighbours alone.
        self.onward = self.step.multiply(strongest(scaled(self.step, columns=known.degrees), self.beam).sign())
        first, *others = (nearest(codes, count // 2) for codes in landmarks)
        self.lookalikes = sum(others, first)

    def blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """`rows` in runs whose candidates take little memory."""
        return in_blocks(rows, (self.known.degrees[rows] + self.beam) * self.beam, _ENTRIES_PER_BLOCK)

    def first(self, rows: np.ndarray) -> sparse.csr_array:
        """Where walks of two and of three steps most often end, the nearest in each landmark, and the favourites."""
        two_steps = self.step[rows] @ self.onward
        three_steps = strongest(two_steps, self.beam) @ self.onward
        near, far = (strongest(self._new(ends, rows), self.count) for ends in (two_steps, three_steps))
        everywhere = sparse.csr_array(
            (
                np.ones(len(rows) * len(self.favourites), np.float32),
                np.tile(self.favourites, len(rows)),
                np.arange(len(rows) + 1) * len(self.favourites),
            ),
            near.shape,
        )
        return near + far + self._new(self.lookalikes[rows] + everywhere, rows)

    def second(
        self, rows: np.ndarray, chosen: sparse.csr_array, choosers: sparse.csr_array, tried: sparse.csr_array
    ) -> sparse.csr_array:
        """The nodes that chose these, and the choices of their neighbours, lookalikes and own choices.

        Args:
            chosen: Each node's best targets so far; `choosers` is its transpose.
            tried: What `first` offered for these rows.
        """
        circle = chosen[rows] + self.onward[rows].sign() + self.lookalikes[rows]
        votes = self._new(circle @ chosen + self.count * choosers[rows], rows)
        return strongest(_without(votes, tried), self.count)

    def _new(self, targets: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
        """Without the pairs that are linked, or cannot be."""
        sources, sides = rows.repeat(np.diff(targets.indptr)), self.known.side_numbers
        possible = sides[sources] != sides[targets.indices] if self.known.bipartite else sources != targets.indices
        return _without(selected(targets, possible), self.known.adjacency[rows])


def _without(matrix: sparse.csr_array, unwanted: sparse.csr_array) -> sparse.csr_array:
    return matrix - matrix.multiply(unwanted.astype(bool))
