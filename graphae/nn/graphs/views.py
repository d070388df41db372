"""Decoding several edge types from one code per node."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.graphs.edge_decoders import EdgeDecoder, EdgeLogits
from graphae.ops.dense import linear
from graphae.ops.losses import contrast
from graphae.ops.pair_space import PairSpace
from graphae.ops.pairs import Pairs

# The logit of a pair whose nodes no edge type can join.
_IMPOSSIBLE = -100.0


class BilinearDecoder(EdgeDecoder):
    """z_i W z_j + b, which starts as the inner product. W is symmetric unless `directed`."""

    exact_pairs = 1 << 31

    def __init__(self, dim: int, directed: bool = False) -> None:
        super().__init__()
        self.directed = directed
        self.change = nn.Parameter(torch.zeros(dim, dim))
        self.bias = nn.Parameter(torch.zeros(()))

    def score(self, codes: Tensor, pairs: Pairs) -> Tensor:
        count = len(codes)
        across = Pairs(pairs.ends + pairs.ends.new_tensor([[0], [count]]), 2 * count)
        return across.dots(torch.cat([self._as_sources(codes), codes])) + self.bias

    def block(self, codes: Tensor, rows: Tensor) -> Tensor:
        return linear(self._as_sources(codes[rows]), codes) + self.bias

    def _as_sources(self, codes: Tensor) -> Tensor:
        return codes + linear(codes, self.change if self.directed else (self.change + self.change.T) / 2)


class ViewDecoders(nn.Module):
    """A bilinear decoder for each of the batch's `views`. It gives the logits of those that ask for some edges."""

    def __init__(self, dim: int, count: int, directed: bool = False) -> None:
        super().__init__()
        self.each = [BilinearDecoder(dim, directed) for _ in range(count)]
        self.decoders = nn.ModuleList(self.each)

    def forward(self, record: Pass) -> list[EdgeLogits]:
        return [
            EdgeLogits(decoder.score(record.code, view.positives), decoder.score(record.code, view.negatives))
            for decoder, view in zip(self.each, record.visible.views, strict=True)
            if view.positives is not None and view.negatives is not None
        ]


class ViewCrossEntropy(nn.Module):
    """The mean over the views of their edges' cross-entropy, so that a dense view counts no more than a sparse one."""

    def forward(self, record: Pass) -> Tensor:
        return torch.stack([contrast(*logits) for logits in record.reconstructions["views"]]).mean()


class AnyViewDecoder(EdgeDecoder):
    """The odds of a link of any type: the sum of the types' odds, each weighted by its density.

    Args:
        types: For each, its decoder, the pairs that it can join, and its number of edges.
    """

    def __init__(self, types: Sequence[tuple[BilinearDecoder, PairSpace, int]]) -> None:
        super().__init__()
        self.exact_pairs = BilinearDecoder.exact_pairs // (4 * len(types))
        densities = np.array([edges / space.count for _, space, edges in types])
        self.types, self.priors = types, np.log(densities / densities.sum()).tolist()

    def score(self, codes: Tensor, pairs: Pairs) -> Tensor:
        rows = pairs.ends.T.cpu().numpy()
        return self._sum((decoder.score(codes, pairs), space.allows(rows)) for decoder, space, _ in self.types)

    def block(self, codes: Tensor, rows: Tensor) -> Tensor:
        on_cpu = rows.cpu().numpy()
        return self._sum((decoder.block(codes, rows), space.block(on_cpu)) for decoder, space, _ in self.types)

    def _sum(self, parts: Iterable[tuple[Tensor, np.ndarray]]) -> Tensor:
        terms = (
            (logits + prior).where(torch.from_numpy(allowed).to(logits.device), _IMPOSSIBLE)
            for (logits, allowed), prior in zip(parts, self.priors, strict=True)
        )
        return reduce(torch.logaddexp, terms)
