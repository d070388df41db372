"""Objectives read the record of a forward pass and give one term of the loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Pass
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import normal_like
from graphae.ops.features import Matrix, row_dots, row_norms, take_rows, to_dense
from graphae.ops.losses import contrast, gaussian_kl

_LARGEST_EXPONENT = 60


class Objective(nn.Module, ABC):
    """`weight` times the mean of `rows`, a loss per node or edge."""

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = weight

    @abstractmethod
    def rows(self, record: Pass) -> Tensor: ...

    def forward(self, record: Pass) -> Tensor:
        return self.rows(record).mean() * self.weight


class Sign(Objective):
    """An objective with a row per node, which is higher for a stranger node: in its features or in its links."""

    about: ClassVar[str]  # "features" or "links"
    # What a high value says of a node, for the user.
    reason: ClassVar[str]


class EdgeCrossEntropy(nn.Module):
    """Cross-entropy of the edge logits, with edges and non-edges weighted equally."""

    def forward(self, record: Pass) -> Tensor:
        return contrast(*record.reconstructions["edges"])


class EdgeAttraction(Objective):
    """-log sigmoid(z_i . z_j) on the edges, with no non-edges."""

    hops = 1

    def rows(self, record: Pass) -> Tensor:
        return F.softplus(-record.input.adjacency.within(1).edges.dots(record.code))


class NodeKLDivergence(nn.Module):
    """The nodes' mean KL(posterior || N(0, I)), divided by their number: the edge term is a mean over n^2 pairs."""

    def forward(self, record: Pass) -> Tensor:
        assert record.posterior is not None
        return gaussian_kl(*record.posterior, 1 / (len(record.code) * record.input.adjacency.graph_size))


class FeatureDistance(Objective):
    """The Euclidean distance between a node's features and their reconstruction."""

    def rows(self, record: Pass) -> Tensor:
        return (record.reconstructions["features"] - to_dense(_asked_features(record))).norm(dim=1)


class ScaledCosineError(Objective):
    """(1 - cos(x, reconstruction))^gamma, which a `gamma` above 1 focuses on hard nodes (Hou et al. 2022)."""

    def __init__(self, gamma: float = 2.0, weight: float = 1.0) -> None:
        super().__init__(weight)
        self.gamma = gamma

    def rows(self, record: Pass) -> Tensor:
        target, rebuilt = _asked_features(record), record.reconstructions["features"]
        cosines = row_dots(target, rebuilt) / (row_norms(target) * row_norms(rebuilt)).clamp(min=1e-12)
        return (1 - cosines).clamp(min=0) ** self.gamma


class DegreeError(Objective):
    """The squared error of the guessed number of hidden edges at each node."""

    def rows(self, record: Pass) -> Tensor:
        hidden, guessed = record.visible.positives, record.reconstructions["degrees"]
        assert hidden is not None
        return (guessed - torch.bincount(hidden.ends.flatten(), minlength=len(guessed))).square()


class Adversary(nn.Module):
    """Presses the codes toward N(0, I) on every `period`-th step (Makhzani et al. 2016; Pan et al. 2018).

    One pass serves both players: the discriminator's gradient at a code, rescaled, is the encoder's. The
    term's value is zero, so that the loss curve shows the reconstruction alone.
    """

    def __init__(self, dim: int, hidden: Sequence[int], lr: float, weight: float = 1.0, period: int = 1) -> None:
        super().__init__()
        self.lr, self.weight, self.period = lr, weight, period
        self.discriminator = Perceptron([dim, *hidden, 1])

    def forward(self, record: Pass) -> Tensor:
        codes = record.code
        if record.input.step % self.period:
            return codes.new_zeros(())
        shown = codes.view_as(codes)
        prior_logits, code_logits = self.discriminator(normal_like(codes)), self.discriminator(shown)
        # The slope of the encoder's softplus(-logit) over that of the discriminator's softplus(logit).
        ratio = -self.weight * code_logits.detach().neg().clamp(max=_LARGEST_EXPONENT).exp()
        if shown.requires_grad:
            shown.register_hook(ratio.mul)
        loss = contrast(prior_logits, code_logits)
        return loss - loss.detach()


def _asked_features(record: Pass) -> Matrix:
    return take_rows(record.input.features, record.input.adjacency.asked(record.visible.masked))
