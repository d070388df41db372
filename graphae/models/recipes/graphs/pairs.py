"""The autoencoder that decodes a pair from its place in the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import Field

from graphae import data, models, nn, ops, training
from graphae.models import settings
from graphae.models.graphs.model import GraphModel

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np
    import torch

TOPICS = 128


class PairGAE(GraphModel):
    """Edge-masked autoencoder whose decoder sees a pair's shared neighbours, walks and features beside its codes."""

    name = "pairgae"
    abilities = GraphModel.abilities | {"scores pairs", "direction", "edge types"}
    # Codes made from every edge would give the hidden ones away.
    structure_width = 0

    dim: Annotated[settings.Dim, settings.Among(8, 16, 32, 64)] = 16
    hidden: Annotated[
        settings.Widths,
        Field(min_length=1, description="The decoder's hidden widths."),
        settings.Among((32,), (64, 32), (128, 64)),
    ] = (64, 32)
    dropout: settings.Dropout = 0.5
    mask_rate: Annotated[
        float, Field(ge=0.01, le=0.5, description="Share of the edges hidden at a time."), settings.Between(0.05, 0.3)
    ] = 0.1
    reversed_share: Annotated[
        settings.Share, Field(description="Reversed edges per other negative: more sharpens direction, at some recall.")
    ] = 0.4
    epochs: settings.Epochs = 25
    lr: settings.LearningRate = 0.01
    weight_decay: settings.WeightDecay = 1e-3

    def build(self, inputs: models.Inputs) -> nn.Autoencoder:
        topics = nn.Topics(inputs.width, TOPICS) if inputs.width else None
        width = nn.PairView.PLACE_WIDTH if topics is None else topics.count
        return nn.Autoencoder(
            encoder=nn.ContentEncoder(width, self.dim, self.dropout, topics),
            decoders={
                "edges": nn.InnerProductDecoder(),
                "pairs": nn.PairDecoder(self.dim, self.hidden, inputs.directed),
            },
            objectives=[nn.EdgeCrossEntropy(), nn.NoiseContrast()],
        )

    def unused_settings(self, subject: data.Graph) -> set[str]:
        return super().unused_settings(subject) | (set() if subject.directed else {"reversed_share"})

    def scorer(self, graph: Any) -> nn.PairScorer:
        graph = self._as_fitted(graph)
        self._inputs.require_asked(graph)
        view = self._viewer(graph)(graph)
        return nn.DescribedScorer(
            nn.describe_pairs(view), self._codes(self._batch_of(view)), self._decoder, view.landmarks
        )

    def _learn_inputs(self, graph: data.Graph, device: torch.device) -> models.Inputs:
        return models.PairInputs.beside(super()._learn_inputs(graph, device), graph)

    def _restore_inputs(self, facts: dict[str, Any], tensors: dict[str, Any]) -> models.Inputs:
        return models.PairInputs.restore(facts, tensors)

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        device = training.pick_device(self.device)
        folds = training.Folds.deal(
            graph, self._viewer(graph, learn=True), self.mask_rate, self.reversed_share, rng, device
        )
        self._decoder.calibrate(folds.typical_descriptions(), folds.mirror)
        plan = training.Plan(self.epochs, self.lr, weight_decay=self.weight_decay, schedule="cosine")
        return training.train(self.network_, folds.epochs(), plan)

    def _batch(self, graph: data.Graph) -> nn.Batch:
        return self._batch_of(self._viewer(graph)(graph))

    def _batch_of(self, view: nn.PairView) -> nn.Batch:
        device = training.pick_device(self.device)
        self.network_.to(device)
        return nn.Batch.without_edges(view.propagated.to(device))

    def _content(self, graph: data.Graph, learn: bool = False) -> nn.NodeContent | None:
        topics = self.network_.encoder.topics
        if not isinstance(topics, nn.Topics):
            return None
        x = cast("ops.Matrix", self.inputs_.batch(graph, training.pick_device("cpu")).x)
        if learn:
            topics.learn(x)
        return self._inputs.content(graph, x, topics(x))

    def _viewer(self, graph: data.Graph, learn: bool = False) -> Callable[[data.Graph], nn.PairView]:
        """Makes the view of any graph on the nodes of this one."""
        content = self._content(graph, learn)
        return lambda visible: self._inputs.view(visible, graph.key_hashes, content)

    @property
    def _inputs(self) -> models.PairInputs:
        return cast("models.PairInputs", self.inputs_)

    @property
    def _decoder(self) -> nn.PairDecoder:
        return cast("nn.PairDecoder", self.network_.decoders["pairs"])
