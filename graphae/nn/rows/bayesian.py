"""A Gaussian posterior over each weight, learned by variational inference (Blundell et al. 2015)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import linear, normal_like
from graphae.ops.losses import gaussian_kl

_FIRST_LOG_STD = -5.0


class BayesianPerceptron(Perceptron):
    """Draws its weights afresh for each pass in training mode, and else uses their means."""

    def __init__(self, widths: Sequence[int], activation: str = "relu") -> None:
        super().__init__(widths, activation)
        self.log_stds = nn.ParameterList(torch.full_like(layer.weight, _FIRST_LOG_STD) for layer in self.linears)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        for depth, (layer, log_std) in enumerate(zip(self.linears, self.log_stds, strict=True)):
            weight = torch.addcmul(layer.weight, normal_like(log_std), log_std.exp())
            x = linear(self.activate(x) if depth else x, weight, layer.bias)
        return x


class WeightDivergence(nn.Module):
    """`weight` times KL(posterior || N(0, prior_std^2 I)), over all weights of these perceptrons."""

    def __init__(self, perceptrons: Sequence[BayesianPerceptron], prior_std: float, weight: float) -> None:
        super().__init__()
        self._perceptrons, self.prior_std, self.weight = tuple(perceptrons), prior_std, weight

    def forward(self, record: Pass) -> Tensor:
        means = torch.cat([layer.weight.flatten() for each in self._perceptrons for layer in each.linears])
        log_stds = torch.cat([log_std.flatten() for each in self._perceptrons for log_std in each.log_stds])
        relative = log_stds - math.log(self.prior_std)
        return gaussian_kl(means / self.prior_std, relative, relative.exp(), self.weight)
