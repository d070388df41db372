"""Encoders whose code joins several: of every depth, or of several widths."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.graphs.encoders import GraphEncoder, LayeredEncoder
from graphae.ops.adjacency import Adjacency
from graphae.ops.features import Features, drop, to_dense
from graphae.ops.losses import contrast


class BatchNormalised(nn.Module):
    """A graph layer and then batch normalisation, which keeps a deep stack of sums from growing."""

    def __init__(self, layer: nn.Module, width: int) -> None:
        super().__init__()
        self.layer, self.norm = layer, nn.BatchNorm1d(width)

    def forward(self, x: Features, adjacency: Adjacency) -> Tensor:
        rows = self.layer(x, adjacency)
        # One row has no variance to normalise by.
        return rows if self.training and len(rows) == 1 else self.norm(rows)


class EveryDepth(LayeredEncoder):
    """The first `shares[d]` columns of each layer d, side by side (Xu et al. 2018, jumping knowledge)."""

    def __init__(self, encoder: GraphEncoder, shares: Sequence[int]) -> None:
        super().__init__()
        self.encoder, self.shares = encoder, shares

    @property
    def hops(self) -> int:
        return self.encoder.hops

    def forward(self, record: Pass) -> Tensor:
        x, adjacency, outputs = record.visible.x, record.visible.adjacency, []
        for depth, share in enumerate(self.shares):
            x = self.encoder.apply_layer(depth, drop(x, self.encoder.dropout) if self.training else x, adjacency)
            adjacency = adjacency.inner
            outputs.append(x[:, :share])
        # In a sampled batch, each layer has rows for fewer nodes than the one before.
        return torch.cat([output[: len(outputs[-1])] for output in outputs], dim=1)

    def apply_layer(self, depth: int, x: Features, adjacency: Adjacency) -> Tensor:
        """Between layers, a row is the code so far and then the latest layer's whole output."""
        code = []
        if depth:
            x, done = to_dense(x), sum(self.shares[:depth])
            code, x = [x[: adjacency.num_targets, :done]], x[:, done:].contiguous()
        output = self.encoder.apply_layer(depth, x, adjacency)
        return torch.cat([*code, output[:, : self.shares[depth]], *[output] * (depth + 1 < self.hops)], dim=1)


class GaussianScales(LayeredEncoder):
    """Separate encoders of a mean and a log standard deviation each, as one: all the means, then the others."""

    def __init__(self, encoders: Sequence[nn.Module]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)

    @property
    def hops(self) -> int:
        return cast(int, self.encoders[0].hops)

    def forward(self, record: Pass) -> Tensor:
        return self._joined([encoder(record) for encoder in self.encoders])

    def apply_layer(self, depth: int, x: Features, adjacency: Adjacency) -> Tensor:
        """Between layers, a row is the encoders' equally wide outputs side by side."""
        encoders = cast(Sequence[LayeredEncoder], self.encoders)
        parts = [part.contiguous() for part in to_dense(x).chunk(len(encoders), 1)] if depth else [x] * len(encoders)
        outputs = [encoder.apply_layer(depth, part, adjacency) for encoder, part in zip(encoders, parts, strict=True)]
        return torch.cat(outputs, dim=1) if depth + 1 < self.hops else self._joined(outputs)

    @staticmethod
    def _joined(outputs: list[Tensor]) -> Tensor:
        return torch.cat([output.unflatten(1, (2, -1)) for output in outputs], dim=2).flatten(1)


class ScaleCrossEntropy(nn.Module):
    """The mean cross-entropy of the edges under each part of the code alone, so that each is a whole description."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths = list(widths)

    def forward(self, record: Pass) -> Tensor:
        positives, negatives = record.visible.positives, record.visible.negatives
        assert positives is not None
        assert negatives is not None
        codes = [code.contiguous() for code in record.code.split(self.widths, dim=1)]
        return torch.stack([contrast(positives.dots(code), negatives.dots(code)) for code in codes]).mean()
