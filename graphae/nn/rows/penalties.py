"""Objectives that shape the code."""

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.objectives import Objective
from graphae.nn.perceptron import Perceptron
from graphae.nn.rows.dense import DenseEncoder

_TINY = 1e-6


class ActivityDivergence(Objective):
    """Each unit's KL divergence from firing at the `target` rate, for a code between 0 and 1 (Ng 2011)."""

    def __init__(self, target: float, weight: float) -> None:
        super().__init__(weight)
        self.target = target

    def rows(self, record: Pass) -> Tensor:
        rate, target = record.code.mean(0).clamp(_TINY, 1 - _TINY), self.target
        return target * (target / rate).log() + (1 - target) * ((1 - target) / (1 - rate)).log()


class CodeMagnitude(Objective):
    """The L1 norm of the code, per unit."""

    def rows(self, record: Pass) -> Tensor:
        return record.code.abs().mean(1)


class UnitNorms(Objective):
    """The L2,1 norm of the codes: each unit's length over the batch, which switches whole units off.

    It is relative to the codes' own length; otherwise shrinking them all would do.
    """

    def rows(self, record: Pass) -> Tensor:
        squares = record.code.square().mean(0) + _TINY
        return (squares / squares.mean()).sqrt()


class InputWeightNorms(Objective):
    """The L2,1 norm of a first layer: the length of each column's weights, which switches whole columns off."""

    def __init__(self, perceptron: Perceptron, weight: float) -> None:
        super().__init__(weight)
        self._layer = (perceptron.linears[0],)

    def rows(self, record: Pass) -> Tensor:
        return self._layer[0].weight.norm(dim=0)


class Contraction(Objective):
    """The squared Frobenius norm of the encoder's Jacobian, per unit (Rifai et al. 2011)."""

    def __init__(self, encoder: DenseEncoder, weight: float) -> None:
        super().__init__(weight)
        self._squared_jacobians = encoder.squared_jacobians

    @torch.enable_grad()
    def rows(self, record: Pass) -> Tensor:
        return self._squared_jacobians(record.visible.dense) / record.code.shape[1]


class NeighbourDistance(Objective):
    """tr(Z'LZ), for the graph that joins each row to its nearest in the batch (Jia et al. 2015).

    It is relative to the codes' variance; otherwise shrinking them all would do.
    """

    def __init__(self, neighbours: int, weight: float) -> None:
        super().__init__(weight)
        self.neighbours = neighbours

    def rows(self, record: Pass) -> Tensor:
        x, code = record.input.dense, record.code
        nearest = torch.cdist(x, x).topk(min(self.neighbours + 1, len(x)), largest=False).indices
        gaps = code.index_select(0, nearest.flatten()).view(*nearest.shape, -1) - code[:, None]
        return gaps.square().mean((1, 2)) / (code.var(0, correction=0).mean() + _TINY)


class GramDistance(nn.Module):
    """The squared distance of Z'Z / n from the identity, per unit (Wang et al. 2019)."""

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, record: Pass) -> Tensor:
        code = record.code
        gram = code.T @ code / len(code)
        return (gram - torch.eye(len(gram), device=gram.device)).square().sum() * (self.weight / len(gram))
