"""Each node's best new links, without an n x n array."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphae.data.graph import Graph
from graphae.messages import progress
from graphae.nn.scorers import PairScorer, SearchableScorer
from graphae.ops.sampling import pair_keys
from graphae.tasks.candidates import Candidates

_SCORES_PER_BLOCK = 1 << 22
# Each source of candidates offers a node its share of these, within the bounds, which count per link wanted.
_CANDIDATES = 1 << 21
_CANDIDATES_PER_LINK = (2, 8)
_FEWEST_KEPT = 10
_STANDING = 4096
_POLLED = 64


class Links(NamedTuple):
    """(m, 2) pairs of rows, and their scores."""

    pairs: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def take(self, selection: np.ndarray) -> Self:
        return type(self)(self.pairs[selection], self.scores[selection])

    def updated(self, newer: Self) -> Self:
        """With the links of each source in `newer` in place of those it had."""
        return self.joined([self.take(~np.isin(self.pairs[:, 0], newer.pairs[:, 0])), newer])

    def best(self, k: int) -> Self:
        """The k best of each source: by source, then best first."""
        order = np.lexsort((-self.scores, self.pairs[:, 0]))
        sources = self.pairs[order, 0]
        return self.take(order[np.arange(len(order)) - sources.searchsorted(sources) < k])


def top_links(scorer: PairScorer, known: Graph, rows: np.ndarray, k: int) -> Links:
    """For each of the sorted `rows`, up to k targets that `known` does not link it to, best first.

    Exact where the scorer can afford that; otherwise the best of a shortlist.
    """
    k = min(k, known.num_nodes)
    if is_exact(scorer, known, rows, k):
        return exact_top_links(scorer, known, rows, k)
    assert isinstance(scorer, SearchableScorer)
    found = _shortlisted_top_links(scorer, known, rows, max(k, _FEWEST_KEPT)).best(k)
    short = rows[np.bincount(found.pairs[:, 0], minlength=known.num_nodes)[rows] < k]
    return found.updated(exact_top_links(scorer, known, short, k)).best(k) if len(short) else found


def best_links(scorer: PairScorer, known: Graph, rows: np.ndarray, count: int) -> Links:
    """The `count` best of all the new links from the sorted `rows`, each pair once, best first."""
    k = min(count, max(_FEWEST_KEPT, 2 * count // len(rows)))
    found = top_links(scorer, known, rows, k)
    while True:
        found = found.take(np.argsort(-found.scores, kind="stable"))
        firsts = np.unique(pair_keys(found.pairs, known.num_nodes, known.directed), return_index=True)[1]
        best = found.take(np.sort(firsts)[:count])
        # A node whose every link so far makes the list may have more that do.
        bar = best.scores[-1] if len(best.scores) == count else -np.inf
        promising = np.flatnonzero(np.bincount(found.pairs[found.scores > bar, 0]) >= k)
        if not len(promising):
            return best
        k *= 4
        found = found.updated(top_links(scorer, known, promising, k))


def is_exact(scorer: PairScorer, known: Graph, rows: np.ndarray, k: int) -> bool:
    """Whether `top_links` scores every pair."""
    if not isinstance(scorer, SearchableScorer):
        return True
    shortlists_are_no_shorter = 50 * k > len(known.sides[1])
    return len(rows) * known.num_nodes <= scorer.exact_pairs or shortlists_are_no_shorter


def exact_top_links(scorer: PairScorer, known: Graph, rows: np.ndarray, k: int) -> Links:
    """`top_links`, from the scores of every pair, a block of rows at a time."""
    blocks = np.array_split(rows, 1 + len(rows) * known.num_nodes // _SCORES_PER_BLOCK)
    return Links.joined([_top_of_block(scorer, known, block, k) for block in progress(blocks, "ranking") if len(block)])


def rule_out_known(scores: Tensor, known: Graph, rows: np.ndarray) -> Tensor:
    """Set to minus infinity, in a block of scores from `rows`, the pairs that are linked or cannot be."""
    scores[known.adjacency[rows].tocoo().coords] = -torch.inf
    scores[np.arange(len(rows)), rows] = -torch.inf
    if known.bipartite:
        for side in known.sides:
            scores[np.ix_(np.flatnonzero(np.isin(rows, side)), side)] = -torch.inf
    return scores


def _top_of_block(scorer: PairScorer, known: Graph, rows: np.ndarray, k: int) -> Links:
    scores = rule_out_known(scorer.block(rows), known, rows)
    best, targets = (part.cpu().numpy().ravel() for part in scores.topk(k))
    return Links(np.stack([rows.repeat(k), targets], axis=1), best).take(best > -np.inf)


def _shortlisted_top_links(scorer: SearchableScorer, known: Graph, rows: np.ndarray, k: int) -> Links:
    """Two rounds, the second on the candidates that the first one's winners suggest."""
    count = k * int(np.clip(_CANDIDATES // (k * len(rows)), *_CANDIDATES_PER_LINK))
    candidates = Candidates(known, scorer.landmarks, _favourites(scorer, known, rows, max(k + 2, count // 2)), count)
    blocks = candidates.blocks(rows)
    tried, winners = [], []
    for block in progress(blocks, "ranking"):
        tried.append(candidates.first(block).astype(bool))
        winners.append(_scored(scorer, block, tried[-1]).best(k))
    pairs = Links.joined(winners).pairs
    chosen = sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), known.adjacency.shape)
    choosers = sparse.csr_array(chosen.T)
    for place, block in enumerate(progress(blocks, "refining")):
        challengers = _scored(scorer, block, candidates.second(block, chosen, choosers, tried[place]))
        winners[place] = Links.joined([winners[place], challengers]).best(k)
    return Links.joined(winners)


def _favourites(scorer: PairScorer, known: Graph, rows: np.ndarray, count: int) -> np.ndarray:
    """The well-connected targets that most often rank high for a few of `rows`."""
    targets = known.sides[1]
    standing = targets[np.argsort(-known.degrees[targets], kind="stable")[: max(count, _STANDING)]]
    polled = rows[:: 1 + len(rows) // _POLLED]
    ballots = np.stack([polled.repeat(len(standing)), np.tile(standing, len(polled))], axis=1)
    targets = Links(ballots, scorer.score(ballots)).best(4 * count).pairs[:, 1]
    voted, votes = np.unique(targets, return_counts=True)
    return np.sort(voted[np.lexsort((-known.degrees[voted], -votes))[:count]])


def _scored(scorer: PairScorer, rows: np.ndarray, targets: sparse.csr_array) -> Links:
    pairs = np.stack([rows.repeat(np.diff(targets.indptr)), targets.indices], axis=1)
    return Links(pairs, scorer.score(pairs))
