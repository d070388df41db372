"""Short random walks as sparse matrices, pruned so that hubs cannot fill them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphae.messages import progress
from graphae.ops.scipy_csr import at_least, in_blocks, scaled, shares, with_values

# A chance below this is not worth keeping.
RARE = 1 / 300

_MOST_ENTRIES = 1 << 25
_ENTRIES_PER_BLOCK = 1 << 23
# A surfer's row has at most this many entries, and so many more for each edge of its node.
_SURFED, _SURFED_PER_EDGE = 128, 16


class Walked(NamedTuple):
    """A row per start: the chances after one step and after two, and their sum over all steps where not rare."""

    one_step: sparse.csr_array
    two_steps: sparse.csr_array
    visits: sparse.csr_array


class Walks:
    """Where a walk from each node is after one step, two steps and so on.

    A node passes its share of a walk on only if each neighbour would get at least 1 / (reach * degree of the
    start), as in the push method of Andersen, Chung and Lang (2006). A step therefore costs at most `reach`
    per edge, whatever the degrees. `reach` is `widest`, or less where a second step would otherwise have too
    many entries.
    """

    def __init__(self, adjacency: sparse.csr_array, widest: int) -> None:
        self.step = shares(adjacency)
        self.degrees = np.diff(adjacency.indptr)
        nodes_by_degree = np.bincount(self.degrees.clip(max=widest + 1), minlength=widest + 1)[: widest + 1]
        entries_by_reach = np.cumsum(nodes_by_degree * np.arange(widest + 1) ** 2)
        self.reach = max(2, int(np.searchsorted(entries_by_reach, _MOST_ENTRIES, "right")) - 1)

    def from_every_node(self, length: int) -> Walked:
        two_steps, visits = [], []
        for rows in progress(self._blocks(), "walking"):
            first, second, *later = self.starting_at(rows, length)
            two_steps.append(second)
            visits.append(at_least(sum(later, first + second), RARE))
        return Walked(self.step, sparse.vstack(two_steps, "csr"), sparse.vstack(visits, "csr"))

    def surfed(self, length: int, restart: float) -> sparse.csr_array:
        """The share of `length` steps spent at each node by a walk that may return to its start (Cao et al. 2016)."""
        steps = np.arange(length + 1)
        # A surfer is t steps out after step t if it never returned, and after any later one if it did t steps before.
        at_start, *worths = ((1 - restart) ** steps * ((steps > 0) + restart * (length - steps)) / length).tolist()
        starts, parts = sparse.eye_array(len(self.degrees), dtype=np.float32, format="csr") * at_start, []
        for rows in progress(self._blocks(), "surfing"):
            walked = zip(worths, self.starting_at(rows, length), strict=True)
            visits = sum((chances * worth for worth, chances in walked), starts[rows])
            floors = 1 / (_SURFED + _SURFED_PER_EDGE * self.degrees[rows])
            parts.append(at_least(visits, floors.repeat(np.diff(visits.indptr))))
        return sparse.vstack(parts, "csr")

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

    def _blocks(self) -> list[np.ndarray]:
        return in_blocks(np.arange(len(self.degrees)), self.degrees * np.int64(self.reach), _ENTRIES_PER_BLOCK)


def with_loops(adjacency: sparse.csr_array) -> sparse.csr_array:
    """With an edge of weight 1 from each node to itself."""
    return adjacency + sparse.eye_array(adjacency.shape[0], dtype=adjacency.dtype, format="csr")


def positive_pmi(counts: sparse.csr_array) -> sparse.csr_array:
    """The log of each entry over what its row's and its column's sums would make it, where that is positive."""
    lifts = scaled(shares(counts), columns=counts.sum() / counts.sum(0).clip(1e-30))
    lifts = at_least(lifts, 1)
    return with_values(lifts, np.log(lifts.data))
