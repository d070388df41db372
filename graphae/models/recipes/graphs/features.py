"""Graph autoencoders that reconstruct the nodes' features."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from graphae import data, models, nn
from graphae.messages import InputError
from graphae.models import settings
from graphae.models.graphs.autoencoder import GraphAutoencoder

if TYPE_CHECKING:
    import torch
    from torch.nn import Module

BatchNorm = Annotated[bool, Field(description="Batch normalisation after each layer of a named encoder.")]


class GATE(GraphAutoencoder):
    """Attention layers, undone with their own weights and attention; linked nodes' codes attract."""

    name = "gate"
    paper = "Salehi and Davulcu (2019), Graph Attention Auto-Encoders"

    encoder: settings.Encoder = "gat"
    hidden: settings.Hidden = (512,)
    dim: settings.Dim = 512
    activation: Annotated[settings.Activation, settings.Among()] = "none"
    epochs: settings.Epochs = 100
    lr: settings.LearningRate = 1e-4
    edge_weight: Annotated[settings.Weight, Field(description="Weight of the term on the edges.")] = 0.5

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        encoder: Module
        decoder: Module
        if self.encoder == "gat":
            if (self.heads, self.activation, self.attention_dropout) != (1, "none", 0):
                raise InputError("gate's own layers have no heads, activation or attention_dropout; leave those out")
            encoder, decoder = (
                nn.GATEEncoder([inputs.width, *self.hidden, self.dim], self.dropout),
                nn.TiedDecoder(len(self.hidden) + 1),
            )
        else:  # another encoder has no attention to tie the decoder to
            encoder, dim = self.graph_encoder(inputs)
            decoder = nn.AttentionDecoder(dim, inputs.width)
        return nn.Autoencoder(
            encoder=encoder,
            decoders={"features": decoder},
            objectives=[nn.FeatureDistance(), nn.EdgeAttraction(self.edge_weight)],
        )


class GraphMAE(GraphAutoencoder):
    """Masks nodes' features and rebuilds them from the neighbours, under the scaled cosine error."""

    name = "graphmae"
    paper = "Hou et al. (2022), GraphMAE: Self-Supervised Masked Graph Autoencoders"

    scaling: settings.Scaling = "sum"
    encoder: settings.Encoder = "gat"
    hidden: settings.Hidden = (256,)
    dim: settings.Dim = 256
    heads: settings.Heads = 4
    activation: settings.Activation = "prelu"
    dropout: settings.Dropout = 0.2
    attention_dropout: settings.AttentionDropout = 0.1
    epochs: settings.Epochs = 300
    lr: settings.LearningRate = 0.001
    weight_decay: settings.WeightDecay = 2e-5
    schedule: settings.Schedule = "cosine"
    mask_rate: settings.MaskRate = 0.5
    replace_rate: Annotated[
        settings.Share,
        Field(description="Share of the masked nodes that get another node's features."),
        settings.Between(0, 0.2),
    ] = 0.05
    gamma: Annotated[float, Field(ge=1, description="Exponent of the scaled cosine error."), settings.Between(1, 4)] = (
        3.0
    )
    batch_norm: BatchNorm = False

    def unused_settings(self, subject: data.Graph) -> set[str]:
        unused = super().unused_settings(subject) - {"dropout", "attention_dropout"}  # the decoder's too
        return unused - {"activation"} if isinstance(self.encoder, str) else unused | {"batch_norm"}

    def graph_layers(self, inputs: models.Inputs, widths: list[int], **options: Any) -> list[Module]:
        layers = super().graph_layers(inputs, widths, **options)
        return list(map(nn.BatchNormalised, layers, widths[-len(layers) :])) if self.batch_norm else layers

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        encoder, dim = self.graph_encoder(inputs, activate_code=True)
        network = nn.Autoencoder(
            corruptions=[nn.MaskNodes(inputs.width, self.mask_rate, self.replace_rate)],
            encoder=encoder,
            decoders={"features": nn.AttentionDecoder(dim, inputs.width, self.attention_dropout, self.dropout)},
            objectives=[nn.ScaledCosineError(self.gamma)],
        )
        # From PyG's smaller weights, weight decay wins over the faint gradients of rows that sum to 1.
        for layer in network.modules():
            if isinstance(layer, nn.SparseGATConv):
                layer.initialize_for_relu()
        return network


class PoolGAE(GraphMAE):
    """For pooling small graphs: GraphMAE whose code holds every layer, so a sum counts patterns of each size."""

    name = "poolgae"
    speciality = "many graphs"
    paper = ""

    encoder: settings.Encoder = "gin"
    hidden: Annotated[
        settings.Hidden, Field(description="Least widths of the layers before the last; all layers share `dim`.")
    ] = (32, 32, 32)
    dim: settings.Dim = 128
    activation: settings.Activation = "relu"
    dropout: settings.Dropout = 0.0
    attention_dropout: settings.AttentionDropout = 0.0
    epochs: settings.Epochs = 100
    lr: settings.LearningRate = 0.005
    mask_rate: settings.MaskRate = 0.25
    batch_norm: BatchNorm = True

    def graph_encoder(
        self, inputs: models.Inputs, outputs: int = 1, activate_code: bool = False, **layer_options: Any
    ) -> tuple[Module, int]:
        if not isinstance(self.encoder, str) or self.encoder == "linear":
            return super().graph_encoder(inputs, outputs, activate_code, **layer_options)
        depth = len(self.hidden) + 1
        shares = [(self.dim + layer) // depth for layer in range(depth)]
        layers = self.graph_layers(inputs, list(map(max, [*self.hidden, 1], shares)), **layer_options)
        return nn.EveryDepth(nn.GraphEncoder(layers, self.activation, self.dropout, activate_code), shares), self.dim

    def _learn_inputs(self, graph: data.Graph, device: torch.device) -> models.Inputs:
        inputs = super()._learn_inputs(graph, device)
        is_pooled = graph.graph_ids is not None and isinstance(self.encoder, str)
        if is_pooled and isinstance(inputs.nodes, models.ScaledFeatures):
            return replace(inputs, nodes=replace(inputs.nodes, degrees=True))
        return inputs
