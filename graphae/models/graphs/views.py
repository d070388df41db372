"""Graph models that have a decoder for each edge type."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import Field, PositiveInt

from graphae import data, models, nn, ops, training
from graphae.messages import InputError
from graphae.models.graphs.model import GraphModel

if TYPE_CHECKING:
    from collections.abc import Iterator

    import numpy as np
    import torch

MOST_EDGE_TYPES = 64


class ViewModel(GraphModel):
    """A recipe's `build` puts `view_decoders` under "views". A graph without edge types is one view."""

    abilities = GraphModel.abilities | {"scores pairs", "edge types"}

    edges_per_step: Annotated[PositiveInt, Field(description="The most edges of one type that a step asks for.")] = 4096

    def view_decoders(self, inputs: models.Inputs, dim: int) -> nn.ViewDecoders:
        return nn.ViewDecoders(dim, len(cast("models.ViewInputs", inputs).edge_types) or 1, inputs.directed)

    def scorer(self, graph: Any) -> nn.PairScorer:
        """Scores for links of the graph's `link_type` or, without one, of any type."""
        graph = self._as_fitted(graph)
        return nn.CodeScorer(self._encode(graph), self._decoder_for(graph))

    def _shares(self, graph: data.Graph, device: torch.device) -> dict[str, float] | None:
        """The edge types that make the batch's own adjacency; None for all as they are."""
        raise NotImplementedError

    def _learn_inputs(self, graph: data.Graph, device: torch.device) -> models.Inputs:
        if len(graph.edge_type_names) > MOST_EDGE_TYPES:
            raise InputError(
                f"{self.name} takes up to {MOST_EDGE_TYPES} edge types, and {graph.name} has "
                f"{len(graph.edge_type_names):,}; merge the rare ones, or use another model"
            )
        shares = self._shares(graph, device)
        inputs = models.ViewInputs.blending(graph, shares, self.scaling, device, self.structure_width)
        return replace(inputs, edge_types=graph.edge_type_names)

    def _restore_inputs(self, facts: dict[str, Any], tensors: dict[str, Any]) -> models.Inputs:
        return models.ViewInputs.restore(facts, tensors)

    def _view_batches(
        self, graph: data.Graph, whole: nn.Batch, rng: np.random.Generator, hide: float = 0.0
    ) -> Iterator[Iterator[nn.Batch]]:
        views = self._inputs.views_of(graph)
        non_edges = [data.non_edges(view) for view in views]
        if not any(view.num_edges and free.count for view, free in zip(views, non_edges, strict=True)):
            raise ops.nothing_to_link()
        return training.view_batches(whole, non_edges, self.edges_per_step, rng, hide)

    def _decoder_for(self, graph: data.Graph) -> nn.EdgeDecoder:
        decoders, known = cast("nn.ViewDecoders", self.network_.decoders["views"]).each, self._inputs.edge_types
        if not known:
            return decoders[0]
        if graph.link_type is None:
            views = zip(decoders, self._inputs.views_of(graph), strict=True)
            types = [(decoder, data.pair_space(view), view.num_edges) for decoder, view in views if view.num_edges]
            return nn.AnyViewDecoder(types)
        if graph.link_type not in known:
            raise InputError(f"this {self.name} model knows the edge types {', '.join(known)}, not {graph.link_type}")
        return decoders[known.index(graph.link_type)]

    @property
    def _inputs(self) -> models.ViewInputs:
        return cast("models.ViewInputs", self.inputs_)
