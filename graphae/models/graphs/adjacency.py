"""Graph models that rebuild each node's row of the adjacency, or of a matrix made from it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

from pydantic import Field, PositiveInt

from graphae import data, models, nn, training
from graphae.models import settings
from graphae.models.graphs.model import GraphModel

if TYPE_CHECKING:
    from collections.abc import Callable

    import numpy as np
    import torch
    from scipy import sparse
    from torch import Tensor

Steps = Annotated[PositiveInt, Field(description="The steps among which an epoch deals out the rows.")]


class AdjacencyModel(GraphModel):
    """Its network takes `nn.AdjacencyBatch`, and has an `nn.AdjacencyDecoder` under the name "rows"."""

    abilities = GraphModel.abilities - {"features"} | {"scores pairs"}
    structure_width = 0
    # Whether, of two sides, the first alone has rows and the second alone is the columns.
    two_sided: ClassVar[bool] = False
    # No setting, unless a recipe reads features and declares it again.
    scaling: ClassVar[str] = "none"  # type: ignore[misc, assignment]

    def proximities(self, weights: sparse.csr_array) -> sparse.csr_array:
        """The matrix to rebuild, from the adjacency with a mean weight of 1. Roots keep large counts from ruling."""
        return weights.sqrt()

    def scorer(self, graph: Any) -> nn.PairScorer:
        graph = self._as_fitted(graph)
        cast("models.AdjacencyInputs", self.inputs_).require_asked(graph)
        scorer = self._rows(graph).scorer(self.network_)
        self._finite(scorer.codes)
        return scorer

    def caveats(self, graph: data.Graph) -> list[str]:
        if (name := self._type_read(graph)) is None:
            return super().caveats(graph)
        return [f"{self.name} reads the {name!r} edges alone", *super().caveats(graph.view(name))]

    def _type_read(self, graph: data.Graph) -> str | None:
        """A row has no place for types, so it holds that which is to be predicted: a dislike is no like."""
        name = cast("models.AdjacencyInputs", self.inputs_).link_type if self.is_fitted else graph.link_type
        return name if name in graph.edge_type_names and len(graph.edge_type_names) > 1 else None

    def _usable(self, graph: data.Graph) -> data.Graph:
        if (name := self._type_read(graph)) is not None:
            pairs, per_row = graph.edge_rows()
            per_row["weights"] = None if graph.view(name).weights is None else per_row["weights"]
            graph = graph.with_rows(pairs, per_row, per_row["edge_types"] == name)
        return super()._usable(graph)

    def _learn_inputs(self, graph: data.Graph, device: torch.device) -> models.AdjacencyInputs:
        return models.AdjacencyInputs.beside(super()._learn_inputs(graph, device), graph, self.two_sided)

    def _restore_inputs(self, facts: dict[str, Any], tensors: dict[str, Any]) -> models.AdjacencyInputs:
        return models.AdjacencyInputs.restore(facts, tensors)

    def _rows(self, graph: data.Graph) -> models.AdjacencyRows:
        device, inputs = training.pick_device(self.device), self.inputs_
        assert isinstance(inputs, models.AdjacencyInputs)
        self.network_.to(device)
        return models.AdjacencyRows.of(graph, inputs, self.proximities(inputs.weights(graph)), device)

    def _batch(self, graph: data.Graph) -> nn.Batch:
        return self._rows(graph).batch

    def _graph_codes(self, graph: data.Graph) -> Tensor:
        return self._finite(self._rows(graph).codes(self.network_))


class AdjacencyAutoencoder(AdjacencyModel):
    """A recipe gives `build`, and its own defaults for these settings."""

    hidden: settings.Hidden = (128,)
    dim: settings.Dim = 64
    activation: settings.Activation = "tanh"
    epochs: settings.Epochs = 40
    epoch_steps: Steps = 8
    patience: Annotated[
        settings.Patience,
        Field(description="Stop after this many epochs without better ranks of validation edges; none trains on all."),
    ] = None
    lr: settings.LearningRate = 0.01
    ridge: Annotated[
        settings.Weight,
        Field(description="L2 penalty against the sum of the rows' losses, for each entry that a row has on average."),
        settings.Between(0.01, 1, log=True),
    ] = 0.15

    def row_encoder(
        self, inputs: models.AdjacencyInputs, outputs: int = 1, activate_code: bool = True, own_vectors: bool = False
    ) -> nn.AdjacencyEncoder:
        """The encoder that the settings describe. A Gaussian latent needs two `outputs`."""
        widths = [*self.hidden, outputs * self.dim]
        first = nn.SparseLayer(inputs.num_columns, widths[0], own_vectors * inputs.num_rows, inputs.width)
        code_activation = self.activation if activate_code else "none"
        return nn.AdjacencyEncoder(first, nn.Perceptron(widths, self.activation), code_activation)

    def decoder_layers(
        self, inputs: models.AdjacencyInputs, popular: bool = False
    ) -> tuple[nn.Perceptron, nn.ColumnLayer]:
        """The encoder's layers in reverse: the hidden ones, and the last."""
        widths = [self.dim, *reversed(self.hidden)]
        last = nn.ColumnLayer(widths[-1], inputs.popularity, popular, inputs.width)
        return nn.Perceptron(widths, self.activation), last

    def _learn(self, graph: data.Graph, validation: data.HeldOut | None, rng: np.random.Generator) -> training.History:
        rows = self._rows(graph)

        def gain() -> float:
            assert validation is not None
            return training.discounted_gain(rows.scorer(self.network_), graph, validation.positives)

        return self._learn_rows(rows.for_training(), None if validation is None else gain, rng)

    def _learn_rows(
        self, rows: nn.AdjacencyBatch, validate: Callable[[], float] | None, rng: np.random.Generator
    ) -> training.History:
        batches = training.adjacency_batches(rows, self.epoch_steps, rng)
        return training.train(self.network_, batches, self._plan(rows), validate)

    def _plan(self, rows: nn.AdjacencyBatch) -> training.Plan:
        weight_decay = self.ridge * len(rows.x.values) / len(rows.numbers) ** 2
        return training.Plan(self.epochs, self.lr, "adam", weight_decay, "cosine", self.patience)
