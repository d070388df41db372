"""The input of a model that tells edge types apart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphae.data.graph import Graph
from graphae.messages import InputError
from graphae.models.graphs.inputs.base import Inputs, adjacency_of, mean_weight
from graphae.models.graphs.inputs.blends import Shares, blend, describe_shares
from graphae.nn.autoencoder import Batch
from graphae.ops.adjacency import Adjacency


@dataclass(frozen=True, eq=False, kw_only=True)
class TypedInputs(Inputs):
    """`Inputs` whose adjacency is a `blend` of the edge types.

    Attributes:
        edge_types: The types that the model tells apart, which it finds by name; none if it takes all edges alike.
        shares: Each type's share in the blend; None for the edges as they are.
    """

    edge_types: tuple[str, ...] = ()
    shares: Shares | None = None

    @classmethod
    def blending(cls, graph: Graph, shares: Shares | None, scaling: str, device: torch.device, width: int) -> Self:
        learned = cls.learn(blend(graph, shares), scaling, device, width)
        return replace(learned, edge_types=tuple(shares or ()), shares=shares)

    def differences(self, graph: Graph) -> Iterator[str]:
        yield from super().differences(self._blended(graph))
        if not self.edge_types:
            yield from [describe_shares(None)] * (len(graph.edge_type_names) > 1)
        elif others := [name for name in graph.edge_type_names if name not in self.edge_types]:
            yield f"without the edge types {', '.join(others)}, and ignores them"

    def batch(self, graph: Graph, device: torch.device) -> Batch:
        return super().batch(self._blended(graph), device)

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        facts, tensors = super().state()
        return facts | {"edge_types": self.edge_types, "shares": self.shares}, tensors

    @classmethod
    def restore(cls, facts: dict[str, Any], tensors: dict[str, Tensor]) -> Self:
        untyped = super().restore(facts, tensors)
        return replace(untyped, edge_types=tuple(facts.get("edge_types", ())), shares=facts.get("shares"))

    def _blended(self, graph: Graph) -> Graph:
        needed = tuple(self.shares or self.edge_types)
        if needed and not set(needed) & set(graph.edge_type_names):
            raise InputError(
                f"the model reads edges of the type {' or '.join(needed)}, and {graph.name} has none; "
                "name the column of the types with --edge-type, or fit a new model"
            )
        return blend(graph, self.shares)


class ViewInputs(TypedInputs):
    """`TypedInputs` whose batches also have `views`: one for each of `edge_types`, or else the whole graph."""

    def views_of(self, graph: Graph) -> list[Graph]:
        """The edges of each type alone, with the `sides` that they join."""
        if not self.edge_types:
            return [graph.asking(None)]
        asking = (graph.asking(name) if name in graph.edge_type_names else None for name in self.edge_types)
        return [graph.with_edges(np.arange(0)) if view is None else view.with_edges(view.asked) for view in asking]

    def batch(self, graph: Graph, device: torch.device) -> Batch:
        whole = super().batch(graph, device)
        return replace(
            whole, views=tuple(Batch(whole.x, self._adjacency(view, device)) for view in self.views_of(graph))
        )

    def _adjacency(self, view: Graph, device: torch.device) -> Adjacency:
        two_sided, view = view.has_two_sides, view if view.link_type is None else view.view(view.link_type)
        if two_sided and not view.directed and view.node_types is not None:
            # Alphabetically, since the order of a file's columns must not change which end is which.
            ranks = pd.factorize(view.node_types, sort=True)[0][view.edges]
            view = replace(view, edges=np.where(ranks[:, :1] > ranks[:, 1:], view.edges[:, ::-1], view.edges))
        return replace(adjacency_of(view, device, mean_weight(view) if self.weighted else None), bipartite=two_sided)
