"""Which pairs are worth scoring, when there are too many to score them all."""

import numpy as np
from scipy import sparse
from torch import Tensor

from graphae.data.graph import Graph
from graphae.ops.neighbours import nearest
from graphae.ops.sparse_rows import selected, strongest
from graphae.ops.walks import Walks

_WALK_LENGTH = 3
_WIDEST_REACH = 512
_WALK_ENTRIES = 1 << 27


class Candidates:
    """Sources of likely targets. Each answers with a sparse row per node asked, whose entries are the targets.

    Args:
        landmarks: Codes in which a node's likely partners are near it.
        favourites: Targets that are likely from almost anywhere.
        count: How many targets each source offers for a node.
    """

    def __init__(self, known: Graph, landmarks: list[Tensor], favourites: np.ndarray, count: int) -> None:
        self.known, self.favourites, self.count = known, favourites, count
        self.walks = Walks(known.undirected().adjacency, _WIDEST_REACH, _WALK_ENTRIES)
        first, *others = (nearest(codes, count // 2) for codes in landmarks)
        self.lookalikes = sum(others, first)

    def first(self, rows: np.ndarray) -> sparse.csr_array:
        """Where short walks end, the nearest in each landmark, and the favourites."""
        step, *later = self.walks.starting_at(rows, _WALK_LENGTH)
        walked = strongest(self._new(sum(later, step), rows), self.count)
        everywhere = sparse.csr_array(
            (
                np.ones(len(rows) * len(self.favourites), np.float32),
                np.tile(self.favourites, len(rows)),
                np.arange(len(rows) + 1) * len(self.favourites),
            ),
            walked.shape,
        )
        return walked + self._new(self.lookalikes[rows] + everywhere, rows)

    def second(
        self, rows: np.ndarray, chosen: sparse.csr_array, choosers: sparse.csr_array, tried: sparse.csr_array
    ) -> sparse.csr_array:
        """The nodes that chose these, and the choices of their neighbours, lookalikes and own choices.

        Args:
            chosen: Each node's best targets so far; `choosers` is its transpose.
            tried: What `first` offered for these rows.
        """
        circle = chosen[rows] + strongest(self.walks.step[rows], self.count).sign() + self.lookalikes[rows]
        votes = self._new(circle @ chosen + self.count * choosers[rows], rows)
        return strongest(_without(votes, tried), self.count)

    def _new(self, targets: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
        """Without the pairs that are linked, or cannot be."""
        sources, sides = rows.repeat(np.diff(targets.indptr)), self.known.side_numbers
        possible = sides[sources] != sides[targets.indices] if self.known.bipartite else sources != targets.indices
        return _without(selected(targets, possible), self.known.adjacency[rows])


def _without(matrix: sparse.csr_array, unwanted: sparse.csr_array) -> sparse.csr_array:
    return matrix - matrix.multiply(unwanted.astype(bool))
