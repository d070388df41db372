"""Graph models that say how strange each node is, and in what way."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from graphae import data, nn
from graphae.models.graph_model import GraphModel

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

_MOST_NODES_FOR_QUANTILES = 10_000


class NodeScoringModel(GraphModel):
    """A node's score is a sum with a part for each of the network's objectives, which are all `nn.Sign`s.

    Attributes:
        training_parts_: The `score_parts` of the training nodes, or of 10,000 of them at even steps of their score.
    """

    abilities = GraphModel.abilities | {"scores nodes"}

    def fit(self, graph: Any, validation: data.HeldOut | None = None) -> Self:
        self.fit_score_parts(graph, validation)
        return self

    def fit_score_parts(self, graph: Any, validation: data.HeldOut | None = None) -> np.ndarray:
        graph = data.as_graph(graph)
        parts = super().fit(graph, validation).score_parts(graph)
        step = -(-len(parts) // _MOST_NODES_FOR_QUANTILES)
        self.training_parts_ = parts[(-parts.sum(1)).argsort(kind="stable")[::step]]
        return parts

    @property
    def signs(self) -> list[nn.Sign]:
        """What each column of `score_parts` is `about`, and its `reason`."""
        return [objective for objective in self.network_.objectives if isinstance(objective, nn.Sign)]

    def score_parts(self, graph: Any) -> np.ndarray:
        """A float32 row per node and a column per sign. A row's sum is the node's score; higher is stranger."""
        import torch

        self._require_fitted()
        graph = self._usable(data.as_graph(graph))
        with torch.no_grad():
            return self._finite(self._parts(graph)).cpu().numpy()

    def state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        import torch

        facts, tensors = super().state()
        return facts, tensors | {"training": {"parts": torch.tensor(self.training_parts_)}}

    def restore(self, facts: dict[str, Any], tensors: dict[str, Any]) -> None:
        self.training_parts_ = tensors["training"]["parts"].numpy()
        super().restore(facts, tensors)

    def _parts(self, graph: data.Graph) -> Tensor:
        return self._sign_values(self.network_(self._batch(graph)))

    def _sign_values(self, record: nn.Pass) -> Tensor:
        import torch

        return torch.column_stack([sign.rows(record) * sign.weight for sign in self.signs])
