"""Smoothing features over the edges, and measuring without labels whether that would help."""

import math

import torch
from torch import Tensor

from graphae.ops.adjacency import Adjacency
from graphae.ops.csr import Csr
from graphae.ops.dense import linear
from graphae.ops.features import Matrix
from graphae.ops.spectral import eigenpairs, principal_axes, whiten

MOST_SMOOTHING = 0.9
_HOPS = 12
_TESTED_DIRECTIONS = 16
_NODES_PER_DIRECTION = 10
_SMOOTHING_PER_CORRELATION = 1.6


def smooth(x: Tensor, adjacency: Adjacency, strength: float) -> Tensor:
    """Iterates z = strength * Â z + (1 - |strength|) * x. A negative strength sets nodes against their neighbours."""
    if not strength:
        return x
    step, smoothed = adjacency.normalized.with_values(adjacency.normalized.values * strength), x
    for _ in range(_HOPS):
        smoothed = (step @ smoothed).add_(x, alpha=1 - abs(strength))
    return smoothed


def neighbour_mixing(adjacency: Adjacency) -> Csr:
    """D^-1/2 A D^-1/2, through which a node sees its neighbours and never itself."""
    scale = adjacency.matrix.row_sums().rsqrt()
    return adjacency.matrix.scaled(scale, scale)


def shared_correlations(x: Matrix, adjacency: Adjacency) -> Tensor:
    """The correlation between nodes and their neighbours, for each direction of `x` where it is beyond chance."""
    size, mixing = adjacency.num_nodes, neighbour_mixing(adjacency)
    count = min(_TESTED_DIRECTIONS, max(1, size // _NODES_PER_DIRECTION), x.shape[1])
    components = leading_components(x, min(_TESTED_DIRECTIONS, x.shape[1]))[0]
    components = whiten(linear(components, spectrum(components.T @ components)[1][:, :count].T))
    correlations = torch.linalg.eigvalsh(components.T @ (mixing @ components))
    # Under random edges these are a Wigner matrix's eigenvalues, which end near 2 * sqrt(count) deviations.
    chance = (2 * math.sqrt(count) + 2) * mixing.values.norm() / size
    return correlations[correlations.abs() > chance]


def choose_smoothing(correlations: Tensor) -> float:
    """0 if neighbours are no more alike than strangers; negative if they are far more unlike than alike."""
    alike, unlike = max([0.0, *correlations.tolist()]), min([0.0, *correlations.tolist()])
    strongest = alike if 2 * alike >= -unlike else unlike
    return round(math.copysign(min(_SMOOTHING_PER_CORRELATION * abs(strongest), MOST_SMOOTHING), strongest), 2)


def leading_components(x: Matrix, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """`x @ axes - centre`, with columns of mean 0; the axes; and the centre."""
    with torch.device(x.values.device if isinstance(x, Csr) else x.device):
        axes = principal_axes(x, count)
    components = x @ axes
    # Exact, so that a constant feature leaves no rounding error to be mistaken for a direction.
    centre = components.mean(0, dtype=torch.float64).float()
    return components.sub_(centre), axes, centre


def spectrum(symmetric: Tensor) -> tuple[Tensor, Tensor]:
    """The magnitudes of all eigenvalues, largest first, and their vectors as columns."""
    values, vectors = eigenpairs(symmetric.matmul, torch.eye(len(symmetric), device=symmetric.device), rounds=0)
    return values.abs(), vectors
