"""Parts that find outliers: many small autoencoders in one batched product, and the Mahalanobis distance."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.perceptron import ACTIVATIONS
from graphae.ops.spectral import principal_axes

_MOST_AXES = 128
# Added to each component's variance, as a share of their mean.
_RIDGE = 0.01
_LEAST_VARIANCE = 1e-6


class Perceptrons(nn.Module):
    """Independent perceptrons. Input and output are (members, rows, width)."""

    def __init__(self, members: int, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.members, self.activate = members, ACTIVATIONS[activation]()
        sizes = list(pairwise(widths))
        self.weights = nn.ParameterList(torch.randn(members, *size) / size[0] ** 0.5 for size in sizes)
        self.biases = nn.ParameterList(torch.zeros(members, 1, after) for _, after in sizes)

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, self.activate(x) if depth else x, weight)
        return x


class EnsembleEncoder(Perceptrons):
    """The members' codes, side by side."""

    def forward(self, record: Pass) -> Tensor:  # type: ignore[override]
        return super().forward(record.visible.dense.expand(self.members, -1, -1)).transpose(0, 1).flatten(1)


class EnsembleDecoder(Perceptrons):
    """Each member's reconstruction in training, and else their mean."""

    def forward(self, record: Pass) -> Tensor:  # type: ignore[override]
        rebuilt = super().forward(record.code.unflatten(1, (self.members, -1)).transpose(0, 1))
        return rebuilt if self.training else rebuilt.mean(0)


class Whitening(nn.Module):
    """Each cell's distance from the usual rows' mean, once their leading components all have the same variance.

    The squares sum to a multiple of the squared Mahalanobis distance within those components.
    """

    centre: Tensor
    axes: Tensor
    spreads: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(min(width, _MOST_AXES), width))
        self.register_buffer("spreads", torch.ones(len(self.axes)))

    def fit(self, usual: Tensor, mean_square: float) -> None:
        """The usual rows' cells will have this mean square."""
        self.centre.copy_(usual.mean(0))
        self.axes.copy_(principal_axes(usual - self.centre, len(self.axes)))
        variances = ((usual - self.centre) @ self.axes.T).square().mean(0)
        self.spreads.copy_((variances + _RIDGE * variances.mean() + _LEAST_VARIANCE).sqrt())
        self.spreads *= ((self(usual).square().mean() + _LEAST_VARIANCE) / (mean_square + _LEAST_VARIANCE)).sqrt()

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.centre) @ self.axes.T / self.spreads) @ self.axes
