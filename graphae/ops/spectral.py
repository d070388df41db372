"""Leading eigenvectors and principal axes, by subspace iteration."""

from collections.abc import Callable

import torch
from torch import Tensor

from graphae.messages import progress
from graphae.ops.dense import linear
from graphae.ops.features import Matrix

_ROUNDS = 4


def whiten(codes: Tensor) -> Tensor:
    """Orthonormal columns with the same span. Directions that are all but absent stay short."""
    variances, axes = torch.linalg.eigh((codes.T @ codes).double())
    scales = variances.clamp(min=variances[-1] * 1e-5 + 1e-30).rsqrt()
    return linear(codes, (axes * scales).T.float())


def eigenpairs(multiply: Callable[[Tensor], Tensor], start: Tensor, rounds: int = _ROUNDS) -> tuple[Tensor, Tensor]:
    """About the largest eigenvalues, in magnitude, of a symmetric operator, one per column of `start`; and vectors."""
    basis = start
    for _ in progress(range(rounds), "finding leading axes"):
        basis = whiten(multiply(basis))
    values, rotation = torch.linalg.eigh((basis.T @ multiply(basis)).double())
    order = values.abs().argsort(descending=True, stable=True)
    return values[order].float(), linear(basis, rotation[:, order].T.float())


def principal_axes(x: Matrix, count: int) -> Tensor:
    """The `count` leading right singular vectors of `x`, as columns."""
    start = torch.randn(x.shape[1], min(count + count // 8, x.shape[1]))
    return eigenpairs(lambda axes: x.T @ (x @ axes), whiten(start))[1][:, :count]
