"""Graph autoencoders with latents of several sizes."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from graphae import models, nn
from graphae.models import settings
from graphae.models.recipes.graphs.edges import EdgeAutoencoder


class MSVGAE(EdgeAutoencoder):
    """VGAE with several Gaussian latents of different sizes, whose joined code also rebuilds the features."""

    name = "msvgae"
    paper = "Guo et al. (2022), Multi-Scale Variational Graph AutoEncoder for Link Prediction"

    hidden: settings.Hidden = ()
    dim: settings.Dim = 112
    scales: Annotated[
        int,
        Field(ge=1, le=16, description="Latents that share `dim`, each half as wide as the one before."),
        settings.Among(2, 3, 4),
    ] = 3
    feature_weight: Annotated[
        settings.Weight, Field(description="Weight of rebuilding the features."), settings.Between(1, 50, log=True)
    ] = 15.0

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        scales = [self.clone(dim=width).graph_encoder(inputs, outputs=2) for width in self._widths()]
        encoders, widths = zip(*scales, strict=True)
        dim = sum(widths)
        return nn.Autoencoder(
            encoder=nn.GaussianScales(encoders),
            latent=nn.GaussianLatent(),
            decoders={"edges": self.edge_decoder(dim), "features": nn.LinearFeatures(dim, inputs.width)},
            objectives=[
                nn.EdgeCrossEntropy(),
                nn.ScaleCrossEntropy(widths),
                nn.NodeKLDivergence(),
                nn.FeatureRowDistance(self.feature_weight),
            ],
        )

    def _widths(self) -> list[int]:
        """Halving widths that add up to `dim`; fewer of them, where it is small."""
        smaller = [self.dim * 2**scale // (2**self.scales - 1) for scale in reversed(range(self.scales - 1))]
        return [self.dim - sum(smaller), *filter(None, smaller)]
