"""The variational autoencoder of typed graphs and hypergraphs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphae import data, models, nn, training
from graphae.models import settings
from graphae.models.graphs.views import ViewModel

if TYPE_CHECKING:
    import numpy as np
    import torch


class HeteHGVAE(ViewModel):
    """Links of a chosen type, or memberships of a hypergraph: a node's typed neighbours are one hyperedge."""

    name = "hetehg-vae"
    paper = "Fan et al. (2021), Heterogeneous Hypergraph Variational Autoencoder for Link Prediction"
    speciality = "typed"
    abilities = ViewModel.abilities | {"direction"}

    hidden: settings.Hidden = (64,)
    dim: settings.Dim = 32
    dropout: settings.Dropout = 0.5
    mask_rate: settings.MaskRate = 0.3
    epochs: settings.Epochs = 400
    patience: settings.Patience = 50
    lr: settings.LearningRate = 0.02
    weight_decay: settings.WeightDecay = 3e-5

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        decoders = self.view_decoders(inputs, self.dim)
        return nn.Autoencoder(
            encoder=nn.HyperedgeEncoder([inputs.width, *self.hidden], self.dim, len(decoders.each), self.dropout),
            latent=nn.GaussianLatent(),
            decoders={"views": decoders},
            objectives=[nn.ViewCrossEntropy(), nn.NodeKLDivergence()],
        )

    def _shares(self, graph: data.Graph, device: torch.device) -> dict[str, float] | None:
        # So that the codes which stand in for missing features tell of the rare types too.
        return dict.fromkeys(graph.edge_type_names, 1.0) or None

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        whole, decoder = self._batch(graph), self._decoder_for(graph)
        validate = self._validator(validation, lambda: nn.CodeScorer(self._codes(whole), decoder))
        plan = training.Plan(self.epochs, self.lr, weight_decay=self.weight_decay, patience=self.patience)
        batches = self._view_batches(graph, whole, rng, hide=self.mask_rate)
        return training.train(self.network_, batches, plan, validate)
