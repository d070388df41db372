"""Autoencoders that smooth over the edges as far as the graph in hand bears out."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, cast

from pydantic import Field

from graphae import data, models, nn, ops, training
from graphae.messages import note
from graphae.models import settings
from graphae.models.graph_model import GraphModel

if TYPE_CHECKING:
    import numpy as np
    import torch

Smoothing = Annotated[
    Annotated[float, Field(gt=-1, lt=1)] | None,
    settings.NONE_AS_TEXT,
    Field(description="The neighbours' share in a node's features, below 0 to contrast them; none chooses it."),
]

LEAST_WIDTH = 128
# Features that share fewer directions than this with their neighbours say too little of the edges.
ENOUGH_SHARED_DIRECTIONS = 8


class SmoothGAE(GraphModel):
    """Linear masked autoencoder of the features, solved in closed form and smoothed over the edges."""

    name = "smoothgae"
    structure_width = 0
    levelled: ClassVar[int] = 8
    focus: ClassVar[float] = 0.5

    dim: settings.Dim = 128
    smoothing: Smoothing = None

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        features = nn.SmoothedFeatures(inputs.width, self._width, self.levelled, self.focus) if inputs.width else None
        encoder = nn.SmoothedEncoder(self.dim, features, self._structure_part(inputs))
        return nn.Autoencoder(encoder=encoder, decoders={}, objectives=[])

    def _structure_part(self, inputs: models.Inputs) -> nn.SmoothedStructure | None:
        return None

    def _learn_inputs(self, graph: data.Graph, device: torch.device) -> models.Inputs:
        inputs = super()._learn_inputs(graph, device)
        batch = inputs.batch(graph, device)
        if inputs.width:
            shared = ops.shared_correlations(batch.features, batch.adjacency)
            if len(shared) >= ENOUGH_SHARED_DIRECTIONS or not ops.has_communities(batch.adjacency):
                return inputs
        codes = ops.structural_codes(batch.adjacency, self._width)
        return replace(inputs, structure=models.StructuralCodes(graph.keys, codes))

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        batch = self._batch(graph)
        self._learn_features(graph, batch)
        self._encoder.learn(batch)
        self.network_.eval()
        return training.History()

    def _learn_features(self, graph: data.Graph, batch: nn.Batch) -> float:
        """Returns the strength of the smoothing."""
        if self._encoder.features is None:
            return 0.0
        strength = self.smoothing
        if strength is None and graph.bipartite:  # where neighbours' features are of another kind
            strength = ops.MOST_SMOOTHING
        if strength is None:
            strength = ops.choose_smoothing(ops.shared_correlations(batch.features, batch.adjacency))
            if strength <= 0:
                likeness = "unlike each other" if strength else "no more alike than strangers"
                note(f"{self.name}: neighbours' features are {likeness}, so smoothing is {strength:g}")
        self._encoder.features.learn(batch.features, batch.adjacency, strength)
        return strength

    @property
    def _width(self) -> int:
        return max(self.dim, LEAST_WIDTH)

    @property
    def _encoder(self) -> nn.SmoothedEncoder:
        return cast("nn.SmoothedEncoder", self.network_.encoder)


class ClusterGAE(SmoothGAE):
    """`smoothgae` narrowed to the broad themes, with a denoising autoencoder of walks where features say little."""

    name = "clustergae"
    levelled = 16
    focus = 1.0

    dim: settings.Dim = 24
    epochs: settings.Epochs = 100
    lr: settings.LearningRate = 0.003

    def _structure_part(self, inputs: models.Inputs) -> nn.SmoothedStructure | None:
        if inputs.structure is None:
            return None
        return nn.SmoothedStructure(nn.Perceptron([inputs.structure.width, 256, max(self.dim, 64)]))

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        batch = self._batch(graph)
        strength = self._learn_features(graph, batch)
        if self._encoder.structure is None:
            history, feature_weight = training.History(), 1.0
        else:
            history, feature_weight = self._learn_walks(self._encoder.structure, batch), abs(strength)
            if self.inputs_.width and not strength:
                note(f"{self.name}: the edges form communities that the features do not follow; using the edges alone")
        self._encoder.learn(batch, feature_weight)
        self.network_.eval()
        return history

    def _learn_walks(self, structure: nn.SmoothedStructure, batch: nn.Batch) -> training.History:
        assert batch.structure is not None
        stage = nn.Autoencoder(
            corruptions=[nn.GaussianNoise(self._width**-0.5)],
            encoder=nn.RowEncoder(structure.network),
            decoders={"partners": nn.PartnerDecoder(temperature=0.5)},
            objectives=[nn.PartnerCrossEntropy()],
        )
        batches = training.walk_batches(batch.structure, batch.adjacency, walks=512, longest=8)
        return training.train(stage, batches, training.Plan(self.epochs, self.lr))
