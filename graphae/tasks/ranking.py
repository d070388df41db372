"""Each node's best new links, without an n x n array."""

import numpy as np
import torch
from torch import Tensor

from graphae.data.graph import Graph
from graphae.messages import progress
from graphae.nn.scorers import PairScorer

_SCORES_PER_BLOCK = 1 << 22


def top_links(scorer: PairScorer, known: Graph, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, up to k targets that `known` does not link it to: (m, 2) pairs and their scores.

    The pairs come in the order of `rows`, each row's best first.
    """
    k = min(k, known.num_nodes)
    blocks = np.array_split(rows, 1 + len(rows) * known.num_nodes // _SCORES_PER_BLOCK)
    found = [_top_of_block(scorer, known, block, k) for block in progress(blocks, "ranking") if len(block)]
    pairs, scores = zip(*found, strict=True)
    return np.concatenate(pairs), np.concatenate(scores)


def rule_out_known(scores: Tensor, known: Graph, rows: np.ndarray) -> Tensor:
    """Set to minus infinity, in a block of scores from `rows`, the pairs that are linked or cannot be."""
    scores[known.adjacency[rows].tocoo().coords] = -torch.inf
    scores[np.arange(len(rows)), rows] = -torch.inf
    if known.bipartite:
        for side in known.sides:
            scores[np.ix_(np.flatnonzero(np.isin(rows, side)), side)] = -torch.inf
    return scores


def _top_of_block(scorer: PairScorer, known: Graph, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    scores = rule_out_known(scorer.block(rows), known, rows)
    best, targets = (part.cpu().numpy().ravel() for part in scores.topk(k))
    allowed = best > -np.inf
    return np.stack([rows.repeat(k), targets], axis=1)[allowed], best[allowed]
