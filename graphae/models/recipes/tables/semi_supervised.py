"""Autoencoders of a table in which some rows have a label."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from graphae import data, models, nn
from graphae.models import settings
from graphae.models.recipes.tables.regularised import Sparse
from graphae.models.rows.autoencoder import TableAutoencoder

if TYPE_CHECKING:
    import numpy as np
    from torch.nn import Module


class SemiSupervised(TableAutoencoder):
    """`fit(X, y)` takes a label for each row; -1, None or NaN marks a row without one."""

    abilities: ClassVar = TableAutoencoder.abilities | {"labels"}

    label_weight: Annotated[settings.Positive, Field(description="Weight of the labelled rows' cross-entropy.")] = 0.1

    @property
    def classes_(self) -> np.ndarray:
        assert self.inputs_.classes is not None
        return self.inputs_.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the probability of each of `classes_`."""
        cells = self._cells(self._fitted_rows(X))
        return self._per_row(cells, lambda batch: self.network_(batch).reconstructions["labels"].softmax(1))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any = None) -> float:
        """The accuracy on the rows that have a label; without `y`, minus the mean outlier factor."""
        if y is None:
            return super().score(X)
        predicted = self.predict(X)
        classes, numbers = data.numbered_labels(y, len(predicted))
        return float((predicted[numbers >= 0] == classes[numbers[numbers >= 0]]).mean())

    def _learn_labels(self, rows: data.Rows, y: Any) -> np.ndarray:
        classes, numbers = data.numbered_labels(rows.labels if y is None else y, len(rows))
        self.inputs_ = replace(self.inputs_, classes=classes)
        return numbers


class SSVAE(SemiSupervised):
    """A VAE with the class as a second latent, which unlabelled rows help to learn; the code is style beside class."""

    name = "ssvae"
    paper = "Kingma et al. (2014), Semi-Supervised Learning with Deep Generative Models"

    dim: settings.RowDim = 8
    beta: settings.Beta = 8.0
    mask_rate: settings.MaskRate = 0.3

    def class_encoder(self, widths: list[int], classes: int) -> Module:
        return nn.ClassFirstEncoder(widths, classes, self.activation)

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        classes = len(self.classes_)
        return nn.Autoencoder(
            corruptions=[nn.MaskCells(self.mask_rate)],
            encoder=self.class_encoder(self.widths(inputs), classes),
            decoders={"features": self.dense_decoder(inputs, beside_code=classes)},
            objectives=[nn.ClassBound(nn.CellLikelihood(self.loss), self.beta), nn.LabelError(self.label_weight)],
        )


class Disentangled(SSVAE):
    """Infers one style for a row and then its class; the weight of the KL term keeps the class out of the style."""

    name = "disentangled"
    paper = "Siddharth et al. (2017), Learning Disentangled Representations with Semi-Supervised Deep Generative Models"

    beta: settings.Beta = 4.0

    def class_encoder(self, widths: list[int], classes: int) -> Module:
        return nn.StyleFirstEncoder(widths, classes, self.activation)


class LSRAE(SemiSupervised, Sparse):
    """A sparse autoencoder with small weights, whose code must also tell the labels."""

    name = "lsrae"
    paper = "Chai et al. (2019)"

    weight_decay: settings.WeightDecay = 1e-5

    def build(self, inputs: models.RowInputs) -> nn.Autoencoder:
        encoder, sparsity = self.sparse_parts(inputs)
        classifier = nn.DenseDecoder(nn.Perceptron([self.widths(inputs)[-1], len(self.classes_)]))
        decoders = {"features": self.dense_decoder(inputs), "labels": classifier}
        return self.assemble(inputs, encoder, [sparsity, nn.LabelError(self.label_weight)], decoders=decoders)
