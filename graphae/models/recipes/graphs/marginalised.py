"""The graph autoencoder whose noise is integrated out, so that nothing is trained."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field, PositiveInt

from graphae import data, models, nn, training
from graphae.messages import note
from graphae.models import settings
from graphae.models.graphs.model import GraphModel

if TYPE_CHECKING:
    import numpy as np


class MGAE(GraphModel):
    """Codes for clustering, in closed form: stacked denoisers of propagated features, then spectral coordinates."""

    name = "mgae"
    paper = "Wang et al. (2017), MGAE: Marginalized Graph Autoencoder for Graph Clustering"

    dim: settings.Dim = 16
    layers: Annotated[
        PositiveInt, Field(description="How many denoisers to stack; each reaches a hop."), settings.Between(1, 8)
    ] = 3
    mask_rate: settings.MaskRate = 0.4
    ridge: Annotated[settings.Positive, Field(description="L2 penalty on the weights.")] = 1e-6
    max_features: Annotated[
        int, Field(ge=1, le=8192, description="Read this many features at most: those with the largest norms.")
    ] = 1024

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        width = min(inputs.width, self.max_features)
        encoder, latent = nn.PropagatedDenoisers(width, self.layers), nn.SpectralCoordinates(width, self.dim)
        return nn.Autoencoder(encoder=encoder, latent=latent, decoders={}, objectives=[]).eval()

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        if graph.num_features > self.max_features:
            note(f"{self.name}: reading {self.max_features:,} of the {graph.num_features:,} features (`max_features`)")
        encoder = cast("nn.PropagatedDenoisers", self.network_.encoder)
        hidden = encoder.learn(self._batch(graph), self.mask_rate, self.ridge)
        cast("nn.SpectralCoordinates", self.network_.latent).learn(hidden)
        return training.History()
