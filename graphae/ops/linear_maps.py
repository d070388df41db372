"""Linear autoencoders that have a closed form."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_WIDEST_EXACT = 512
_OVERSAMPLING = 16


def principal_axes(centred: Tensor, count: int) -> Tensor:
    """The `count` leading axes, as rows, by random projection if the matrix is wide. Zeros stand for any it lacks."""
    if centred.shape[1] <= _WIDEST_EXACT:
        axes = torch.linalg.eigh(centred.double().T @ centred.double()).eigenvectors.flip(1).float()
    else:
        axes = torch.svd_lowrank(centred, min(count + _OVERSAMPLING, *centred.shape), niter=3)[2]
    return F.pad(axes[:, :count], (0, max(0, count - axes.shape[1]))).T


def marginalised_denoiser(x: Tensor, rate: float, ridge: float, target: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The weight and bias that best rebuild `x`, or `target`, from endless copies of `x` with a `rate` of it zeroed.

    W = E[P] E[Q]^-1, where P is the scatter of the clean rows with the corrupted, and Q that of the corrupted with
    themselves (Chen et al. 2012).
    """
    extended = F.pad(x.double(), (0, 1), value=1)
    scatter = extended.T @ extended / len(x)
    survives = F.pad(scatter.new_full((x.shape[1],), 1 - rate), (0, 1), value=1)
    q = scatter * survives.outer(survives)
    q.diagonal().copy_(scatter.diagonal() * survives)
    q.diagonal()[:-1] += ridge
    crossed = scatter[:-1] if target is None else target.double().T @ extended / len(x)
    solved = torch.linalg.solve(q, crossed * survives, left=False).float()
    return solved[:, :-1], solved[:, -1]


def errors_beside_pca(given: np.ndarray, rebuilt: np.ndarray, width: int) -> tuple[float, float]:
    """The squared error of `rebuilt` and that of PCA, as shares of the variance, over the cells that are not NaN."""
    x, guesses = (torch.from_numpy(cells).flatten(1) for cells in (given, rebuilt))
    centred = x - x.nanmean(0)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        axes = principal_axes(centred.nan_to_num(), min(width, x.shape[1]))
    errors = x - guesses, centred - centred.nan_to_num() @ axes.T @ axes
    own, linear = (float(error.square().nansum() / centred.square().nansum().clamp(min=1e-30)) for error in errors)
    return own, linear
