"""Autoencoders of a table that stand up to noise and outliers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, PositiveInt

from graphae import models, nn, ops
from graphae.messages import InputError
from graphae.models import settings
from graphae.models.recipes.tables.plain import ClosedFormModel
from graphae.models.rows.autoencoder import TableAutoencoder

if TYPE_CHECKING:
    from torch import Tensor

# mDA holds a few columns x columns matrices.
_MOST_COLUMNS = 20_000


class Denoising(TableAutoencoder):
    """Rebuilds each row from a corrupted copy."""

    name = "denoising"
    paper = "Vincent et al. (2008), Extracting and Composing Robust Features with Denoising Autoencoders"

    corruption: Annotated[
        Literal["masking", "gaussian", "salt-and-pepper"], Field(description="masking, gaussian or salt-and-pepper.")
    ] = "masking"
    noise: Annotated[
        settings.Positive, Field(description="Share of the cells corrupted, or the Gaussian's standard deviation.")
    ] = 0.2

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        if self.corruption != "gaussian" and self.noise >= 1:
            raise InputError(f"{self.name}: noise={self.noise} would corrupt every cell; give a share below 1")
        kinds = {"masking": nn.MaskCells, "gaussian": nn.GaussianNoise, "salt-and-pepper": nn.SaltAndPepper}
        return self.assemble(inputs, corruptions=[kinds[self.corruption](self.noise)])


class MDA(ClosedFormModel):
    """The linear denoiser of infinitely many masked copies, in closed form; the code is its layers' outputs."""

    name = "mda"
    paper = "Chen et al. (2012), Marginalized Denoising Autoencoders for Domain Adaptation"

    layers: Annotated[PositiveInt, Field(description="How many denoisers to stack, with tanh between them.")] = 1
    mask_rate: settings.MaskRate = 0.3
    ridge: Annotated[settings.Positive, Field(description="L2 penalty on the weights.")] = 1e-5

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        if inputs.size > _MOST_COLUMNS:
            raise InputError(f"{self.name} takes up to {_MOST_COLUMNS:,} columns, not {inputs.size:,}; use denoising")
        return nn.Autoencoder(
            encoder=nn.StackedMaps([inputs.size] * (self.layers + 1)),
            decoders={"features": nn.FirstColumns()},
            objectives=[nn.CellError()],
        )

    def _solve(self, x: Tensor, *maps: nn.Perceptron) -> None:
        for depth in range(self.layers):
            weight, bias = ops.marginalised_denoiser(x, self.mask_rate, self.ridge)
            maps[0].assign(depth, weight, bias)
            x = bias.addmm(x, weight.T).tanh()


class L21(TableAutoencoder):
    """Sums the rows' errors without squaring them, so that outliers hardly bend the fit."""

    name = "l21"
    paper = "Li et al. (2018)"

    norm_on: Annotated[
        Literal["error", "code"],
        Field(description="error: on the errors and the first weights. code: on the code, beside the usual loss."),
    ] = "error"
    strength: settings.Strength = 0.01

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        if self.norm_on == "code":
            return self.assemble(inputs, penalties=[nn.UnitNorms(self.strength)])
        encoder = self.dense_encoder(inputs)
        objectives = [nn.ErrorNorm(self.loss), nn.InputWeightNorms(encoder.perceptron, self.strength)]
        return self.assemble(inputs, encoder, objectives=objectives)
