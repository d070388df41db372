"""Autoencoders that find strange nodes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, cast

from pydantic import Field

from graphae import data, models, nn, ops, training
from graphae.models import settings
from graphae.models.graphs.autoencoder import GraphAutoencoder
from graphae.models.graphs.node_scoring import NodeScoringModel

if TYPE_CHECKING:
    import numpy as np
    import torch
    from torch import Tensor


class DOMINANT(NodeScoringModel, GraphAutoencoder):
    """Finds strange nodes by how badly their features and their rows of the adjacency are rebuilt."""

    name = "dominant"
    paper = "Ding et al. (2019), Deep Anomaly Detection on Attributed Networks"

    scaling: settings.Scaling = "none"
    hidden: settings.Hidden = (64,)
    dim: settings.Dim = 64
    epochs: settings.Epochs = 100
    lr: settings.LearningRate = 0.004
    alpha: Annotated[
        float,
        Field(ge=0, le=1, description="The features' share in the loss and the score; the links have the rest."),
        settings.Between(0.1, 0.9),
    ] = 0.8

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        encoder, dim = self.graph_encoder(inputs)
        of_input = nn.FeatureRowDistance if isinstance(inputs.nodes, models.ScaledFeatures) else nn.StandInRowDistance
        return nn.Autoencoder(
            encoder=encoder,
            decoders={"features": nn.ConvolvedFeatures(dim, inputs.width), "adjacency": nn.ConvolvedAdjacency(dim)},
            objectives=[of_input(self.alpha), nn.AdjacencyRowDistance(1 - self.alpha)],
        )

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        # Every fit ends by scoring the nodes, which is too late to run out of memory.
        self._batching(graph).require_whole_pass("scores nodes")
        return super()._learn(graph, validation, rng)


class OddGAE(NodeScoringModel):
    """Finds strange nodes: each is rebuilt from its neighbours, and compared with its peers in several ways."""

    name = "oddgae"
    structure_width = 0

    scaling: Annotated[
        Literal["auto", "damped"],
        Field(description="Of sparse features. auto: TF-IDF. damped: that of their square roots."),
    ] = "auto"
    components: Annotated[
        settings.Width,
        Field(description="Width of a node's place, and the most components of the features."),
        settings.Among(16, 32, 128),
    ] = 64

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        signs = [nn.StrayLinks(), nn.DenseGroup(), nn.ManyLinks(), *[nn.HeavyLinks()] * inputs.weighted]
        components, decoders = None, {}
        if isinstance(inputs.nodes, models.ScaledFeatures):
            counts = inputs.nodes.scaler.shift is None
            components, decoders = nn.Components(inputs.width, self.components, counts), {"errors": nn.RidgeDecoder()}
            signs += [nn.UnlikeNeighbours(), nn.OddSize() if counts else nn.ExtremeValues()]
        network = nn.Autoencoder(encoder=nn.NeighbourEncoder(components), decoders=decoders, objectives=signs)
        network.add_module("evidence", nn.Evidence(signs))
        return network.eval()

    def _learn_inputs(self, graph: data.Graph, device: torch.device) -> models.Inputs:
        inputs = super()._learn_inputs(graph, device)
        if isinstance(nodes := inputs.nodes, models.ScaledFeatures):  # a row's length is one of the signs
            inputs = replace(inputs, nodes=replace(nodes, scaler=replace(nodes.scaler, row_norm=None)))
        places = self._places(inputs.batch(graph, device))
        return replace(inputs, structure=models.StructuralCodes(graph.keys, places))

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        batch, encoder = self._batch(graph), cast("nn.NeighbourEncoder", self.network_.encoder)
        record = nn.Pass(batch, batch)
        if encoder.components is not None:
            encoder.components.learn(batch.features)
        record.code = encoder(record)
        for target, decoder in self.network_.decoders.items():
            cast("nn.RidgeDecoder", decoder).learn(record)
            record.reconstructions[target] = decoder(record)
        for sign in self.signs:
            cast("nn.TailSign", sign).learn(record)
        self._evidence.learn(self._sign_values(record), _peer_groups(graph))
        return training.History()

    def _parts(self, graph: data.Graph) -> Tensor:
        # The saved places would make every newer edge look stray, and suit no graph with other ids.
        device = training.pick_device(self.device)
        batch = replace(self.inputs_, structure=None).batch(graph, device)
        record = self.network_.to(device)(replace(batch, structure=self._places(batch)))
        return self._evidence(self._sign_values(record), _peer_groups(graph))

    def _places(self, batch: nn.Batch) -> Tensor:
        with training.seeded(self.seed, training.pick_device(self.device)):
            return ops.structural_codes(batch.adjacency, self.components)

    @property
    def _evidence(self) -> nn.Evidence:
        return cast("nn.Evidence", self.network_.evidence)


def _peer_groups(graph: data.Graph) -> np.ndarray:
    """An int64 per node that depends on its type's name alone."""
    import numpy as np
    import pandas as pd

    if graph.node_types is None:
        return np.zeros(graph.num_nodes, np.int64)
    return pd.util.hash_array(graph.node_types.astype(str).astype(object)).view(np.int64)
