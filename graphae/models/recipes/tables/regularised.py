"""Autoencoders of a table with a penalty on the code."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveInt

from graphae import data, models, nn
from graphae.models import settings
from graphae.models.rows.autoencoder import TableAutoencoder

if TYPE_CHECKING:
    from torch.nn import Module


class Sparse(TableAutoencoder):
    """A wide code of which few units are active for any row."""

    name = "sparse"
    paper = "Ng (2011), Sparse Autoencoder"

    hidden: settings.Hidden = ()
    dim: settings.RowDim = 64
    lr: settings.LearningRate = 0.01
    penalty: Annotated[
        Literal["kl", "l1"],
        Field(description="kl: sigmoid units, held to a rate of firing. l1: ReLU units, and the sum of their values."),
    ] = "kl"
    activity: Annotated[float, Field(gt=0, lt=1, description="The rate of firing that kl aims for.")] = 0.05
    strength: settings.Strength = 0.5

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        encoder, penalty = self.sparse_parts(inputs)
        return self.assemble(inputs, encoder, [penalty])

    def unused_settings(self, subject: data.Rows) -> set[str]:
        return {"activity"} if self.penalty == "l1" else set()

    def sparse_parts(self, inputs: models.RowInputs) -> tuple[Module, Module]:
        """The encoder and its penalty."""
        if self.penalty == "l1":
            return self.dense_encoder(inputs, activation="relu"), nn.CodeMagnitude(self.strength)
        encoder = self.dense_encoder(inputs, activation="sigmoid")
        encoder.perceptron.linears[-1].bias.data.fill_(self.activity).logit_()
        return encoder, nn.ActivityDivergence(self.activity, self.strength)


class Contractive(TableAutoencoder):
    """Penalises the encoder's Jacobian, so that a small change of a row hardly moves its code."""

    name = "contractive"
    paper = "Rifai et al. (2011), Contractive Auto-Encoders"

    hidden: settings.Hidden = ()
    dim: settings.RowDim = 64
    lr: settings.LearningRate = 0.01
    strength: settings.Strength = 1.0

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        encoder = self.dense_encoder(inputs, activation="sigmoid")
        return self.assemble(inputs, encoder, [nn.Contraction(encoder, self.strength)])


class Laplacian(TableAutoencoder):
    """Keeps the codes of neighbouring rows close."""

    name = "laplacian"
    paper = "Jia et al. (2015), Laplacian Auto-Encoders"

    neighbours: Annotated[PositiveInt, Field(description="How many of a batch's rows are a row's neighbours.")] = 3
    strength: settings.Strength = 0.3

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return self.assemble(inputs, penalties=[nn.NeighbourDistance(self.neighbours, self.strength)])


class Orthogonal(TableAutoencoder):
    """Makes the code's units uncorrelated and equally strong."""

    name = "orthogonal"
    paper = "Wang et al. (2019), Clustering With Orthogonal AutoEncoder"

    strength: settings.Strength = 0.1

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return self.assemble(inputs, penalties=[nn.GramDistance(self.strength)])
