"""How far a reconstruction is from the cells that are known, and how far a posterior is from the prior."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Pass
from graphae.nn.objectives import Objective
from graphae.ops.losses import gaussian_kl

# Keeps a likelihood finite where the code is wide enough to copy the input.
_LEAST_VARIANCE = 1e-2


class CellError(Objective):
    """A row's mean squared error ("mse"), or the cross-entropy of its logits ("bce").

    A reconstruction may have a leading axis of alternatives, such as an ensemble's members, and `rows` keeps it.
    """

    def __init__(self, loss: str = "mse", weight: float = 1.0) -> None:
        super().__init__(weight)
        self.loss = loss

    def rows(self, record: Pass) -> Tensor:
        rebuilt, axes = record.reconstructions["features"], tuple(range(1 - record.input.dense.ndim, 0))
        target, asked = record.input.dense.expand_as(rebuilt), self.asked(record)
        if self.loss == "bce":
            cells = F.binary_cross_entropy_with_logits(rebuilt, target.clamp(0, 1), reduction="none")
        else:
            cells = F.mse_loss(rebuilt, target, reduction="none")
        return cells.mean(axes) if asked is None else (cells * asked).sum(axes) / asked.sum(axes).clamp(min=1)

    def asked(self, record: Pass) -> Tensor | None:
        """The cells that count, or None for all."""
        return record.input.known


class CellLikelihood(CellError):
    """A row's negative log-likelihood per cell.

    The Gaussian's variance is the batch's mean squared error, which is its likeliest value. That balances the error
    against a KL term on any data, without tuning (Rybkin et al. 2021).
    """

    def rows(self, record: Pass) -> Tensor:
        errors = super().rows(record)
        if self.loss == "bce":
            return errors
        best = errors.detach() if errors.ndim == 1 else errors.detach().amin(0)
        variance = best.mean() + _LEAST_VARIANCE
        return (errors / variance + variance.log()) / 2


class ErrorNorm(CellError):
    """The root of a row's error, whose sum is the L2,1 norm: an outlier pulls no harder than any other row."""

    def rows(self, record: Pass) -> Tensor:
        return (super().rows(record) + 1e-8).sqrt()


class TrimmedError(CellError):
    """The error of the best-rebuilt `kept` share of each batch, so that outliers are not learned."""

    def __init__(self, kept: float) -> None:
        super().__init__()
        self.kept = kept

    def rows(self, record: Pass) -> Tensor:
        errors = super().rows(record)
        return torch.topk(errors, max(1, round(self.kept * errors.shape[-1])), largest=False, sorted=False).values


class KLDivergence(nn.Module):
    """`weight` times the rows' mean KL(posterior || N(0, I)). The weight rises evenly over `warm_up` steps."""

    def __init__(self, weight: float, warm_up: int = 0) -> None:
        super().__init__()
        self.weight, self.warm_up = weight, warm_up

    def forward(self, record: Pass) -> Tensor:
        assert record.posterior is not None
        risen = min(1, (record.input.step + 1) / (self.warm_up + 1))
        return gaussian_kl(*record.posterior, risen * self.weight / len(record.code))
