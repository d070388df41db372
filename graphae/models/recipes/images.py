"""Convolutional and masked autoencoders of images."""

from __future__ import annotations

import math
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveInt

from graphae import data, models, nn
from graphae.messages import InputError
from graphae.models import settings
from graphae.models.recipes.tables.generative import Generative, variational
from graphae.models.rows.autoencoder import CellAutoencoder, RowAutoencoder

_PATCHES_ACROSS = 4

Channels = Annotated[settings.Widths, Field(min_length=1, description="Channels after each halving of the image.")]
Momentum = Annotated[settings.Share, Field(description="Share of the teacher's weights that each step keeps.")]


class ImageModel(RowAutoencoder):
    kind = "images"
    axes: ClassVar[tuple[str, ...]] = ("n", "channels", "height", "width")
    steps = 1000

    activation: settings.Activation = "relu"
    batch_size: settings.BatchSize = 64

    def _rows(self, given: Any) -> data.Rows:
        rows = super()._rows(given)
        if len(shape := rows.cells.shape) != len(self.axes):  # type: ignore[union-attr]
            raise InputError(f"{rows.name} has the shape {shape}, but {self.name} takes ({', '.join(self.axes)})")
        return rows


class Conv(ImageModel, CellAutoencoder):
    """Strided convolutions down to a code, and back up."""

    name = "conv"
    paper = "Masci et al. (2011), Stacked Convolutional Auto-Encoders for Hierarchical Feature Extraction"
    steps = 2500

    hidden: Channels = (16, 32, 64)
    dim: settings.Dim = 10

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return nn.Autoencoder(
            encoder=nn.ConvEncoder(inputs.shape, self.hidden, self.dim, self.activation),
            decoders={"features": nn.ConvDecoder(inputs.shape, self.hidden, self.dim, self.activation)},
            objectives=[nn.CellError(self.loss)],
        )


class ConvVAE(Generative, Conv):
    """The variational autoencoder, with convolutions."""

    name = "conv-vae"
    paper = "Kingma and Welling (2014), Auto-Encoding Variational Bayes"

    beta: settings.Beta = 1.0

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return nn.Autoencoder(
            encoder=nn.ConvEncoder(inputs.shape, self.hidden, 2 * self.dim, self.activation),
            decoders={"features": nn.ConvDecoder(inputs.shape, self.hidden, self.dim, self.activation)},
            **variational(self.loss, self.beta, inputs),
        )


class ConvSparse(ImageModel, CellAutoencoder):
    """Filters compete, and one wins in each small square; the code is their sparse maps."""

    name = "conv-sparse"
    paper = "Luo et al. (2017), Convolutional Sparse Autoencoders for Image Classification"
    steps = 400

    filters: Annotated[settings.Width, Field(description="How many feature maps.")] = 16
    radius: Annotated[PositiveInt, Field(description="Pixels from a filter's centre to its edge.")] = 2
    pool: Annotated[PositiveInt, Field(description="Side of the squares in which one unit is active.")] = 2
    batch_size: settings.BatchSize = 32
    lr: settings.LearningRate = 0.01

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        sizes = inputs.shape[0], self.filters, 2 * self.radius + 1
        return nn.Autoencoder(
            encoder=nn.SparseMapEncoder(*sizes, self.pool, self.activation),
            decoders={"features": nn.SparseMapDecoder(*sizes)},
            objectives=[nn.CellError(self.loss)],
        )


class ConvLSTM(Conv):
    """For clips of images: an LSTM whose state is a feature map."""

    name = "conv-lstm"
    paper = "Luo et al. (2017), Remembering History with Convolutional LSTM for Anomaly Detection"
    axes = ("n", "time", "channels", "height", "width")
    steps = 600

    hidden: Channels = (16, 32)
    dim: settings.Dim = 32
    batch_size: settings.BatchSize = 32

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        return nn.Autoencoder(
            encoder=nn.ClipEncoder(inputs.shape, self.hidden, self.dim, self.activation),
            decoders={"features": nn.ClipDecoder(inputs.shape, self.hidden, self.dim, self.activation)},
            objectives=[nn.CellError(self.loss)],
        )


class PatchModel(ImageModel):
    """A transformer that is shown some of an image's patches."""

    patch: Annotated[
        PositiveInt | None,
        settings.NONE_AS_TEXT,
        Field(description="Side of a patch in pixels; none is a quarter of the image's longer side."),
    ] = None
    width: Annotated[settings.Width, Field(description="Width of a patch's token.")] = 64
    depth: Annotated[PositiveInt, Field(description="How many transformer blocks.")] = 2
    dim: settings.Dim = 256
    hidden: Annotated[settings.Widths, Field(description="Widths of the decoder's layers.")] = (256,)
    mask_rate: settings.MaskRate = 0.5
    lr: settings.LearningRate = 0.001

    def patch_encoder(self, inputs: models.RowInputs) -> nn.PatchEncoder:
        grid = nn.Grid(inputs.shape, self.patch or math.ceil(max(inputs.shape[1:]) / _PATCHES_ACROSS))
        if grid.count < 2:
            raise InputError(f"{self.name}: a patch of {grid.side} covers the whole image, and leaves none to hide")
        return nn.PatchEncoder(grid, self.width, self.depth, self.dim, self.activation)

    def patch_decoder(self, shape: tuple[int, ...]) -> nn.DenseDecoder:
        """Every patch from the code alone, so that the code has to hold the whole image."""
        return nn.DenseDecoder(nn.Perceptron([self.dim, *self.hidden, math.prod(shape)], self.activation), shape)


class MAE(PatchModel, CellAutoencoder):
    """Hides patches of an image, and rebuilds their pixels from the others."""

    name = "mae"
    paper = "He et al. (2022), Masked Autoencoders Are Scalable Vision Learners"

    lr: settings.LearningRate = 0.003

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        encoder = self.patch_encoder(inputs)
        return nn.Autoencoder(
            corruptions=[nn.MaskPatches(encoder.grid, self.mask_rate)],
            encoder=encoder,
            decoders={"features": self.patch_decoder(inputs.shape)},
            objectives=[nn.MaskedPixelError(encoder.grid, self.loss)],
        )


class CMAE(MAE):
    """MAE whose code must also pick out a momentum teacher's code of the same image."""

    name = "cmae"
    paper = "Huang et al. (2022), Contrastive Masked Autoencoders Are Stronger Vision Learners"

    momentum: Momentum = 0.99
    temperature: Annotated[settings.Positive, Field(description="Temperature of the contrast.")] = 0.2
    strength: settings.Strength = 0.1

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        network = super().build(inputs)
        teacher, shift = nn.MomentumTeacher(network.encoder, self.momentum), min(inputs.shape[1:]) // 12
        network.objectives.append(nn.TeacherContrast(teacher, self.dim, self.temperature, shift, self.strength))
        return network


class SDMAE(PatchModel):
    """Rebuilds a momentum teacher's features of the hidden patches, and no pixels."""

    name = "sdmae"
    paper = "Chen et al. (2022), SdAE: Self-Distillated Masked Autoencoder"
    abilities: ClassVar = frozenset()

    momentum: Momentum = 0.999

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        encoder = self.patch_encoder(inputs)
        tokens = self.patch_decoder((encoder.grid.count, self.width))
        return nn.Autoencoder(
            corruptions=[nn.MaskPatches(encoder.grid, self.mask_rate)],
            encoder=encoder,
            decoders={"tokens": tokens},
            objectives=[nn.TeacherDistance(nn.MomentumTeacher(encoder, self.momentum))],
        )
