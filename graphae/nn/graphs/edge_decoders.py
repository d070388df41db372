"""Edge decoders give a pair of codes a logit."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import linear
from graphae.ops.pairs import Pairs

_PAIRS_PER_CHUNK = 1 << 14


class EdgeLogits(NamedTuple):
    positives: Tensor
    negatives: Tensor


class EdgeDecoder(nn.Module, ABC):
    """A decoder that scores given pairs of codes, and some codes against all."""

    # How many pairs `block` scores in some seconds.
    exact_pairs = 1 << 26

    @abstractmethod
    def score(self, codes: Tensor, pairs: Pairs) -> Tensor:
        """A logit per pair."""

    def block(self, codes: Tensor, rows: Tensor) -> Tensor:
        """The logits from each of `rows` to every node."""
        ends = torch.cartesian_prod(rows, torch.arange(len(codes), device=codes.device)).T
        return self.score(codes, Pairs(ends, len(codes))).view(len(rows), -1)

    def landmarks(self, codes: Tensor) -> Tensor:
        """The part of the codes in which a node's likely partners are near it."""
        return codes

    def forward(self, record: Pass) -> EdgeLogits:
        positives, negatives = record.visible.positives, record.visible.negatives
        assert positives is not None
        assert negatives is not None
        return EdgeLogits(self.score(record.code, positives), self.score(record.code, negatives))


class InnerProductDecoder(EdgeDecoder):
    """z_i . z_j (Kipf and Welling 2016)."""

    exact_pairs = 1 << 31

    def score(self, codes: Tensor, pairs: Pairs) -> Tensor:
        return pairs.dots(codes)

    def block(self, codes: Tensor, rows: Tensor) -> Tensor:
        return linear(codes[rows], codes)


class MLPDecoder(EdgeDecoder):
    """A perceptron of the elementwise product z_i * z_j."""

    def __init__(self, dim: int, hidden: int = 64) -> None:
        super().__init__()
        self.perceptron = Perceptron([dim, hidden, 1])

    def score(self, codes: Tensor, pairs: Pairs) -> Tensor:
        if torch.is_grad_enabled() or len(pairs) <= _PAIRS_PER_CHUNK:
            return self.perceptron(pairs.products(codes)).flatten()
        starts = range(0, len(pairs), _PAIRS_PER_CHUNK)
        return torch.cat([self.score(codes, pairs[start : start + _PAIRS_PER_CHUNK]) for start in starts])
