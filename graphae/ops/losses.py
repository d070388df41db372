"""Losses with hand-derived gradients: on a small graph, autograd's many nodes take longer than the arithmetic."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def contrast(true_logits: Tensor, false_logits: Tensor) -> Tensor:
    """The mean cross-entropy of the true plus that of the false; on logits, so that no gradient saturates."""
    return _Contrast.apply(true_logits, false_logits)


def gaussian_kl(mean: Tensor, log_std: Tensor, std: Tensor, scale: float) -> Tensor:
    """`scale` times the sum over the rows of KL(N(mean, std^2) || N(0, I))."""
    return _GaussianKL.apply(mean, log_std, std.detach(), scale)


class _Contrast(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, true_logits: Tensor, false_logits: Tensor) -> Tensor:
        doubts = true_logits.neg()
        ctx.save_for_backward(doubts, false_logits)
        return F.softplus(doubts).mean() + F.softplus(false_logits).mean()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        doubts, false_logits = ctx.saved_tensors
        return (
            doubts.sigmoid().mul_(gradient / -doubts.numel()),
            false_logits.sigmoid().mul_(gradient / false_logits.numel()),
        )


class _GaussianKL(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, mean: Tensor, log_std: Tensor, std: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(mean, std)
        ctx.scale = scale
        squares = mean.flatten().dot(mean.flatten()) + std.flatten().dot(std.flatten())
        return squares.sub_(log_std.sum(), alpha=2).sub_(mean.numel()).mul_(scale / 2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        mean, std = ctx.saved_tensors
        slope = gradient * ctx.scale
        return mean * slope, (std * std).sub_(1).mul_(slope), None, None
