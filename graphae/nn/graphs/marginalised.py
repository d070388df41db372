"""The parts of the marginalised graph autoencoder (Wang et al. 2017). Both are learned in closed form."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.messages import progress
from graphae.nn.autoencoder import Batch, Pass
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import linear
from graphae.ops.features import Matrix, row_norms, take_rows, to_dense
from graphae.ops.kmeans import sample_rows
from graphae.ops.linear_maps import marginalised_denoiser
from graphae.ops.spectral import spectrum

_SAMPLE = 20_000


class PropagatedDenoisers(nn.Module):
    """Layers of Â X W + b, each of which best rebuilds its X from Â X with cells masked.

    It reads the `width` columns of the features that have the largest norms.
    """

    columns: Tensor

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.maps = Perceptron([width] * (layers + 1))
        self.register_buffer("columns", torch.arange(width))

    @torch.no_grad()
    def learn(self, batch: Batch, rate: float, ridge: float) -> Tensor:
        """Solve each layer in turn, on a sample of the nodes if they are many, and return the last one's output."""
        largest = row_norms(batch.features.T).argsort(descending=True, stable=True)
        self.columns.copy_(largest[: len(self.columns)].sort().values)
        x = self._read(batch.features)
        rows = sample_rows(len(x), _SAMPLE).to(x.device)
        for depth in progress(range(len(self.maps.layers)), "solving"):
            propagated = batch.adjacency.normalized @ x
            self.maps.assign(depth, *marginalised_denoiser(propagated[rows], rate, ridge, target=x[rows]))
            x = self.maps.only(depth)(propagated)
        return x

    def forward(self, record: Pass) -> Tensor:
        x = self._read(record.visible.features)
        for layer in self.maps.linears:
            x = linear(record.visible.adjacency.normalized @ x, layer.weight, layer.bias)
        return x

    def _read(self, x: Matrix) -> Tensor:
        return to_dense(take_rows(x.T, self.columns)).T.contiguous()


class SpectralCoordinates(nn.Module):
    """The coordinates that spectral clustering groups, for the affinity 1 + cosine between rows.

    That affinity is F F^T, for F the unit rows beside a column of ones. So the eigenvectors of D^-1/2 F F^T D^-1/2
    come from F^T D^-1 F, which is small, and extend to new rows. The first says nothing, and is left out; the next
    `dim` are weighted by their eigenvalues, so that no number of clusters is needed.
    """

    axes: Tensor

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.zeros(dim, width + 1))

    def learn(self, hidden: Tensor) -> None:
        factor = _affinity_factor(hidden)
        factor *= (factor @ factor.sum(0)).rsqrt()[:, None]
        values, vectors = spectrum(factor.T @ factor)
        leading = (vectors * values.sqrt()).T[1 : len(self.axes) + 1]
        self.axes[: len(leading)] = leading

    def forward(self, hidden: Tensor) -> tuple[Tensor, None]:
        return F.normalize(linear(_affinity_factor(hidden), self.axes)), None


def _affinity_factor(rows: Tensor) -> Tensor:
    return F.pad(F.normalize(rows), (0, 1), value=1)
