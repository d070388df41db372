"""k-means: restarts on a sample, then a few rounds on every row."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_SAMPLE = 20_000
_MOST_ROUNDS = 100
_ROUNDS_ON_ALL = 3
_DISTANCES_PER_BLOCK = 1 << 20
# A round that lowers the inertia by a smaller share than this is the last.
_TOLERANCE = 1e-5


class KMeans(NamedTuple):
    centres: Tensor
    clusters: Tensor
    inertia: float


def kmeans(points: Tensor, k: int, restarts: int = 10) -> KMeans:
    """The tightest of several runs of Lloyd's algorithm from greedy k-means++ starts."""
    sample = points[sample_rows(len(points), max(_SAMPLE, 10 * k))]
    runs = (_lloyd(sample, _spread_centres(sample, k), _MOST_ROUNDS) for _ in range(restarts))
    best = min(runs, key=lambda run: run.inertia)
    return best if len(sample) == len(points) else _lloyd(points, best.centres, _ROUNDS_ON_ALL)


def nearest_centres(points: Tensor, centres: Tensor) -> Tensor:
    lengths = centres.square().sum(1)
    # NumPy's argmin is several times faster than torch's on short rows.
    nearest = [torch.addmm(lengths, block, centres.T, alpha=-2).numpy().argmin(1) for block in blocks(points, centres)]
    return torch.from_numpy(np.concatenate(nearest))


def cluster_means(points: Tensor, clusters: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each cluster's mean, which is zero for an empty one, and its size."""
    sizes = torch.bincount(clusters, minlength=k)
    sums = points.new_zeros(k, points.shape[1]).index_add_(0, clusters, points)
    return sums / sizes.clamp(min=1)[:, None], sizes


def blocks(points: Tensor, others: Tensor) -> tuple[Tensor, ...]:
    """`points` in runs whose distances to `others` take little memory."""
    return points.split(max(1, _DISTANCES_PER_BLOCK // len(others)))


def sample_rows(size: int, most: int) -> Tensor:
    """All of `size` rows, or a random `most` of them, in order."""
    return torch.arange(size) if size <= most else torch.randperm(size)[:most].sort().values


def _lloyd(points: Tensor, centres: Tensor, rounds: int) -> KMeans:
    total, inertia = float(points.square().sum(dtype=torch.float64)), math.inf
    for _ in range(rounds):
        clusters = nearest_centres(points, centres)
        centres, sizes = cluster_means(points, clusters, len(centres))
        before, inertia = inertia, max(0.0, total - float(sizes.double() @ centres.double().square().sum(1)))
        if len(empty := (sizes == 0).nonzero().flatten()):
            centres[empty] = points[(points - centres[clusters]).norm(dim=1).topk(len(empty)).indices]
        if before - inertia <= _TOLERANCE * inertia:
            break
    return KMeans(centres, clusters, inertia)


def _spread_centres(points: Tensor, k: int) -> Tensor:
    """Each next centre is the best of a few rows, drawn by squared distance (Arthur and Vassilvitskii 2007)."""
    lengths = points.square().sum(1)

    def distances_from(rows: Tensor) -> Tensor:
        return torch.addmm(lengths + lengths[rows, None], points[rows], points.T, alpha=-2).clamp_(min=0)

    chosen = [torch.randint(len(points), ())]
    nearest = distances_from(chosen[0][None])[0]
    for _ in range(k - 1):
        totals = nearest.cumsum(0)
        trials = torch.searchsorted(totals, torch.rand(2 + int(math.log(k))) * totals[-1]).clamp(max=len(points) - 1)
        outcomes = torch.minimum(distances_from(trials), nearest)
        best = outcomes.sum(1).argmin()
        chosen.append(trials[best])
        nearest = outcomes[best]
    return points[torch.stack(chosen)]
