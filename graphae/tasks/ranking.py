"""Each node's best new links, without an n x n array."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from graphae.messages import progress
from graphae.nn.scorers import PairScorer, SearchableScorer
from graphae.ops.sampling import pair_keys
from graphae.ops.scipy_csr import in_blocks
from graphae.tasks.candidates import Candidates, OpenPairs

_SCORES_PER_BLOCK = 1 << 22
# Scoring a pair on its own costs about as much as this many in a block.
_LISTING_COST = 8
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


def top_links(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, k: int) -> Links:
    """For each of the sorted `rows`, its k best targets among the `wanted` pairs, best first.

    Exact where the scorer can afford that; otherwise the best of a shortlist.
    """
    k = min(k, wanted.graph.num_nodes)
    if is_exact(scorer, wanted, rows, k):
        return exact_top_links(scorer, wanted, rows, k)
    assert isinstance(scorer, SearchableScorer)
    found = _shortlisted_top_links(scorer, wanted, rows, max(k, _FEWEST_KEPT)).best(k)
    short = rows[np.bincount(found.pairs[:, 0], minlength=wanted.graph.num_nodes)[rows] < k]
    return found.updated(exact_top_links(scorer, wanted, short, k)).best(k) if len(short) else found


def best_links(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, count: int) -> Links:
    """The `count` best of all the new links from the sorted `rows`, each pair once, best first."""
    k = min(count, max(_FEWEST_KEPT, 2 * count // len(rows)))
    found = top_links(scorer, wanted, rows, k)
    while True:
        found = found.take(np.argsort(-found.scores, kind="stable"))
        firsts = np.unique(pair_keys(found.pairs, wanted.graph.num_nodes, wanted.graph.directed), return_index=True)[1]
        best = found.take(np.sort(firsts)[:count])
        # A node whose every link so far makes the list may have more that do.
        bar = best.scores[-1] if len(best.scores) == count else -np.inf
        promising = np.flatnonzero(np.bincount(found.pairs[found.scores > bar, 0]) >= k)
        if not len(promising):
            return best
        k *= 4
        found = found.updated(top_links(scorer, wanted, promising, k))


def is_exact(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, k: int) -> bool:
    """Whether `top_links` scores every pair."""
    if not isinstance(scorer, SearchableScorer):
        return True
    choices = int(wanted.space.choices(rows).sum())
    shortlists_are_no_shorter = 50 * k * len(rows) > choices
    return (
        min(len(rows) * wanted.graph.num_nodes, _LISTING_COST * choices) <= scorer.exact_pairs
        or shortlists_are_no_shorter
    )


def exact_top_links(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, k: int) -> Links:
    """`top_links`, from the scores of every pair, a block of rows at a time."""
    listing, whole = _LISTING_COST * wanted.space.choices(rows), len(rows) * wanted.graph.num_nodes
    if listing.sum() < whole:
        blocks, top_of = in_blocks(rows, listing, _SCORES_PER_BLOCK), _top_of_list
    else:
        blocks, top_of = np.array_split(rows, 1 + whole // _SCORES_PER_BLOCK), _top_of_block
    return Links.joined([top_of(scorer, wanted, block, k) for block in progress(blocks, "ranking") if len(block)])


def _top_of_list(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, k: int) -> Links:
    return _scored(scorer, rows, wanted.listed(rows)).best(k)


def _top_of_block(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, k: int) -> Links:
    scores = wanted.rule_out_others(scorer.block(rows), rows)
    best, targets = (part.cpu().numpy().ravel() for part in scores.topk(k))
    return Links(np.stack([rows.repeat(k), targets], axis=1), best).take(best > -np.inf)


def _shortlisted_top_links(scorer: SearchableScorer, wanted: OpenPairs, rows: np.ndarray, k: int) -> Links:
    """Two rounds, the second on the candidates that the first one's winners suggest."""
    count = k * int(np.clip(_CANDIDATES // (k * len(rows)), *_CANDIDATES_PER_LINK))
    candidates = Candidates(wanted, scorer.landmarks, _favourites(scorer, wanted, rows, max(k + 2, count // 2)), count)
    blocks = candidates.blocks(rows)
    tried, winners = [], []
    for block in progress(blocks, "ranking"):
        tried.append(candidates.first(block).astype(bool))
        winners.append(_scored(scorer, block, tried[-1]).best(k))
    pairs = Links.joined(winners).pairs
    chosen = sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), (wanted.graph.num_nodes,) * 2)
    choosers = sparse.csr_array(chosen.T)
    for place, block in enumerate(progress(blocks, "refining")):
        challengers = _scored(scorer, block, candidates.second(block, chosen, choosers, tried[place]))
        winners[place] = Links.joined([winners[place], challengers]).best(k)
    return Links.joined(winners)


def _favourites(scorer: PairScorer, wanted: OpenPairs, rows: np.ndarray, count: int) -> np.ndarray:
    """The well-connected targets that most often rank high for a few of `rows`."""
    targets, degrees = wanted.graph.sides[1], wanted.graph.degrees
    standing = targets[np.argsort(-degrees[targets], kind="stable")[: max(count, _STANDING)]]
    polled = rows[:: 1 + len(rows) // _POLLED]
    ballots = np.stack([polled.repeat(len(standing)), np.tile(standing, len(polled))], axis=1)
    ballots = ballots[wanted.space.allows(ballots)]
    targets = Links(ballots, scorer.score(ballots)).best(4 * count).pairs[:, 1]
    voted, votes = np.unique(targets, return_counts=True)
    return np.sort(voted[np.lexsort((-degrees[voted], -votes))[:count]])


def _scored(scorer: PairScorer, rows: np.ndarray, targets: sparse.csr_array) -> Links:
    pairs = np.stack([rows.repeat(np.diff(targets.indptr)), targets.indices], axis=1)
    return Links(pairs, scorer.score(pairs))
