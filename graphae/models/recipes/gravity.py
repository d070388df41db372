"""Graph autoencoders for directed links."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from graphae import data, models, nn, ops
from graphae.models import settings
from graphae.models.graph_autoencoder import GraphAutoencoder

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module


class GravityAutoencoder(GraphAutoencoder):
    paper = "Salha et al. (2019), Gravity-Inspired Graph Autoencoders for Directed Link Prediction"
    speciality = "directed"
    abilities = GraphAutoencoder.abilities | {"scores pairs", "direction"}

    hidden: settings.Hidden = ()
    dim: Annotated[settings.Dim, Field(ge=2, description="Width of the code: a position, and last a mass.")] = 64
    dropout: settings.Dropout = 0.5
    falloff: Annotated[
        settings.Positive,
        Field(description="How fast the pull falls with distance: more finds the pairs, less their direction."),
        settings.Between(0.05, 3, log=True),
    ] = 1.0
    reversed_weight: Annotated[
        settings.Weight,
        Field(description="Weight of telling a one-way edge from its reverse; the paper has none."),
        settings.Between(0, 3),
    ] = 1.5

    def outward_encoder(self, inputs: models.Inputs, outputs: int = 1) -> Module:
        """The settings' encoder, with the paper's normalisation in place of GCN's."""
        encoder, dim = self.graph_encoder(inputs, outputs)
        if not isinstance(encoder, nn.GraphEncoder):
            return encoder
        layers = list(encoder.layers)
        if self.encoder in ("gcn", "linear"):
            widths = [inputs.width, *self.hidden[: len(layers) - 1], outputs * dim]
            layers = [nn.MeanConv(*ends) for ends in pairwise(widths)]
        layers[-1] = nn.MassOfLinks(layers[-1], dim - 1)
        return nn.GraphEncoder(layers, self.activation, self.dropout)

    def unused_settings(self, subject: data.Graph) -> set[str]:
        return super().unused_settings(subject) | (set() if subject.directed else {"reversed_weight"})

    def edge_objectives(self, inputs: models.Inputs) -> list[Module]:
        teaches_direction = inputs.directed and self.reversed_weight
        return [nn.EdgeCrossEntropy(), *([nn.ReversedCrossEntropy(self.reversed_weight)] if teaches_direction else [])]

    def _batch(self, graph: data.Graph) -> nn.Batch:
        batch = super()._batch(graph)
        return replace(batch, adjacency=ops.OutwardAdjacency.of(batch.adjacency))

    def _batching(self, graph: data.Graph) -> models.Batching:
        return models.OutwardBatching(self, graph, super()._batching(graph).device)

    def _encode(self, graph: data.Graph) -> Tensor:
        self._require_fitted()
        return super()._encode(graph if self.inputs_.directed else data.as_graph(graph).undirected())


class GravityGAE(GravityAutoencoder):
    """GAE for directed links: a node is drawn to those that are near it and have a large mass."""

    name = "gravity-gae"

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        return nn.Autoencoder(
            encoder=self.outward_encoder(inputs),
            decoders={"edges": nn.GravityDecoder(self.falloff, inputs.directed)},
            objectives=self.edge_objectives(inputs),
        )


class GravityVGAE(GravityAutoencoder):
    """VGAE for directed links: a Gaussian posterior over each node's position and mass."""

    name = "gravity-vgae"

    epochs: settings.Epochs = 300

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        return nn.Autoencoder(
            encoder=self.outward_encoder(inputs, outputs=2),
            latent=nn.GaussianLatent(),
            decoders={"edges": nn.GravityDecoder(self.falloff, inputs.directed)},
            objectives=[*self.edge_objectives(inputs), nn.NodeKLDivergence()],
        )
