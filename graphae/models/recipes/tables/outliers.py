"""The default for anomalies in a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveInt

from graphae import models, nn, training
from graphae.models import settings
from graphae.models.rows.autoencoder import RowAutoencoder

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

_CELLS_WHITENED = 1 << 23


class Trimmed(RowAutoencoder):
    """Small autoencoders that learn only from the rows that they rebuild best, and so never learn the outliers.

    A cell's score is its squared error plus its part of the Mahalanobis distance from those rows, which finds
    outliers that are far out along a direction that the codes follow. The two terms have the same mean there.
    """

    name = "trimmed"
    steps = 100

    members: Annotated[PositiveInt, Field(description="How many autoencoders.")] = 8
    hidden: settings.Hidden = (16,)
    dim: Annotated[settings.Width, Field(description="Width of each member's code.")] = 2
    kept: Annotated[float, Field(gt=0, le=1, description="Share of the rows that are learned from.")] = 0.8
    activation: settings.Activation = "tanh"
    batch_size: settings.BatchSize = 256
    lr: settings.LearningRate = 0.01

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        widths = [inputs.size, *self.hidden, self.dim]
        network = nn.Autoencoder(
            encoder=nn.EnsembleEncoder(self.members, widths, self.activation),
            decoders={"features": nn.EnsembleDecoder(self.members, widths[::-1], self.activation)},
            objectives=[nn.TrimmedError(self.kept)],
        )
        network.add_module("whitening", nn.Whitening(inputs.size))
        return network

    def _learn(self, samples: training.Samples, rng: np.random.Generator) -> training.History:
        history = super()._learn(samples, rng)
        samples = samples.at_most(max(1000, _CELLS_WHITENED // self.inputs_.size))
        errors = samples.map(lambda batch: (self._rebuilt(batch) - batch.dense).square().mean(1))
        usual = errors.argsort(kind="stable")[: max(1, round(self.kept * len(errors)))]
        self._whitening.fit(samples.take(usual).whole(), float(errors[usual].mean()))
        return history

    def _scores(self, batch: nn.Batch) -> Tensor:
        rebuilt = self._rebuilt(batch)
        return (rebuilt - batch.dense).square() + self._whitening(batch.filled(rebuilt).dense).square()

    @property
    def _whitening(self) -> nn.Whitening:
        whitening = self.network_.whitening
        assert isinstance(whitening, nn.Whitening)
        return whitening
