"""Node decoders rebuild something of each node from the codes."""

import torch
from torch import Tensor, nn

from graphae.nn.anomalies.low_rank import Factors
from graphae.nn.autoencoder import Pass
from graphae.nn.graphs.layers import SparseGATConv
from graphae.nn.perceptron import Perceptron
from graphae.ops.csr import Csr
from graphae.ops.dense import dropout, linear


class AttentionDecoder(nn.Module):
    """A projection, the masked rows zeroed again, then one head of attention (Hou et al. 2022).

    A masked node's features must so come from its neighbours' codes. Only the rows asked for are decoded.
    """

    hops = 1

    def __init__(self, dim: int, width: int, attention_dropout: float = 0.0, rate: float = 0.0) -> None:
        super().__init__()
        self.rate = rate
        self.projection = nn.Linear(dim, dim, bias=False)
        self.layer = SparseGATConv(dim, width, dropout=attention_dropout)

    def forward(self, record: Pass) -> Tensor:
        codes, masked, adjacency = record.code, record.visible.masked, record.visible.adjacency.within(1)
        if masked is not None:
            # A sampled batch's outer nodes have no codes. Selecting by value would make a GPU wait, so only then.
            has_all = len(codes) == record.visible.adjacency.num_nodes
            codes = codes.index_fill(0, masked if has_all else masked[masked < len(codes)], 0)
        projected = dropout(linear(codes, self.projection.weight), self.rate if self.training else 0)
        return self.layer(projected, adjacency, rows=adjacency.asked(masked))


class TiedDecoder(nn.Module):
    """Undoes a `GATEEncoder` layer by layer, with its transposed weights and its attention."""

    def __init__(self, hops: int) -> None:
        super().__init__()
        self.hops = hops

    def forward(self, record: Pass) -> Tensor:
        x = record.code
        for hops, (weight, attention) in reversed(list(enumerate(record.extras["attention"], 1))):
            pattern = record.visible.adjacency.within(hops).looped.pattern
            x = linear(Csr(pattern, attention.values[: len(pattern.columns)]) @ x, weight.T)
        return x


class LinearFeatures(nn.Module):
    """The features as a linear map of the codes, left as `Factors` so that sparse ones are never made dense."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        # From random weights, the error would be the noise of a sampled code, and would swamp every other term.
        self.weight = nn.Parameter(torch.zeros(width, dim))

    def forward(self, record: Pass) -> Factors:
        return Factors(record.code, self.weight)


class DegreeDecoder(nn.Module):
    """Guesses how many of each node's edges are hidden."""

    def __init__(self, dim: int, hidden: int = 64) -> None:
        super().__init__()
        self.perceptron = Perceptron([dim, hidden, 1])

    def forward(self, record: Pass) -> Tensor:
        return self.perceptron(record.code).flatten()
