"""Parts for rows of which some have a label. Each classifier leaves its logits in `reconstructions["labels"]`."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Pass, Posterior
from graphae.nn.latents import GaussianLatent
from graphae.nn.objectives import Objective
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import linear


class LabelError(Objective):
    """The cross-entropy of the labelled rows."""

    def rows(self, record: Pass) -> Tensor:
        labels = record.input.labels
        assert labels is not None
        errors = F.cross_entropy(record.reconstructions["labels"], labels, ignore_index=-1, reduction="none")
        return errors * (len(labels) / (labels >= 0).sum().clamp(min=1))


class ClassFirstEncoder(nn.Module):
    """q(y | x) q(z | x, y) of Kingma et al. (2014). The code is z beside the classes' probabilities.

    Training tries every class for every row, so then the code and its posterior have a leading axis of classes.
    """

    def __init__(self, widths: Sequence[int], classes: int, activation: str) -> None:
        super().__init__()
        width, *hidden, dim = widths
        self.classifier = Perceptron([width, *hidden, classes], activation)
        self.of_row = nn.Linear(width, [*hidden, 2 * dim][0])
        self.of_class = nn.Parameter(torch.zeros(classes, self.of_row.out_features))
        self.rest = Perceptron([*hidden, 2 * dim], activation) if hidden else None
        self.latent = GaussianLatent()

    def forward(self, record: Pass) -> Tensor:
        x = record.visible.dense
        record.reconstructions["labels"] = logits = self.classifier(x)
        shares = _every_class(logits) if self.training else logits.softmax(1)
        hidden = (linear(x, self.of_row.weight, self.of_row.bias) + shares @ self.of_class).flatten(0, -2)
        style, posterior = self.latent(hidden if self.rest is None else self.rest(self.rest.activate(hidden)))
        record.posterior = Posterior(*(part.view(*shares.shape[:-1], -1) for part in posterior))
        return torch.cat([style.view(*shares.shape[:-1], -1), shares], -1)


class StyleFirstEncoder(nn.Module):
    """q(z | x) q(y | x, z) of Siddharth et al. (2017): one body, one style for all classes. Its code is as above."""

    def __init__(self, widths: Sequence[int], classes: int, activation: str) -> None:
        super().__init__()
        *before, dim = widths
        self.body = Perceptron(before, activation)
        self.style, self.latent = nn.Linear(before[-1], 2 * dim), GaussianLatent()
        self.classifier = nn.Linear(before[-1] + dim, classes)

    def forward(self, record: Pass) -> Tensor:
        x = record.visible.dense
        hidden = self.body.activate(self.body(x)) if self.body.layers else x
        style, record.posterior = self.latent(self.style(hidden))
        record.reconstructions["labels"] = logits = self.classifier(torch.cat([hidden, style], 1))
        shares = _every_class(logits) if self.training else logits.softmax(1)
        return torch.cat([style.expand(*shares.shape[:-1], -1), shares], -1)


class ClassBound(nn.Module):
    """Minus the evidence lower bound, per cell: a labelled row's under its class, another's averaged under q(y)."""

    def __init__(self, likelihood: Objective, beta: float) -> None:
        super().__init__()
        self.likelihood, self.beta = likelihood, beta

    def forward(self, record: Pass) -> Tensor:
        assert record.posterior is not None
        assert record.input.labels is not None
        (mean, log_std, std), labels = record.posterior, record.input.labels
        cells, log_shares = record.input.dense.shape[1], record.reconstructions["labels"].log_softmax(1)
        style = ((mean.square() + std.square() - 1) / 2 - log_std).sum(-1)
        by_class = (self.likelihood.rows(record) + self.beta / cells * style).T
        surprise = (log_shares + math.log(log_shares.shape[1])) / cells
        unlabelled = (log_shares.exp() * (by_class + surprise)).sum(1)
        return by_class.gather(1, labels.clamp(min=0)[:, None])[:, 0].where(labels >= 0, unlabelled).mean()


def _every_class(logits: Tensor) -> Tensor:
    """(classes, rows, classes): each row as each class in turn."""
    return torch.eye(logits.shape[1], device=logits.device)[:, None].expand(-1, len(logits), -1)
