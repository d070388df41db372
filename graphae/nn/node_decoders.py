"""Node decoders rebuild something of each node from the codes."""

from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.layers import SparseGATConv
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import linear


class AttentionDecoder(nn.Module):
    """A projection, the masked rows zeroed again, then one head of attention (Hou et al. 2022).

    A masked node's features must so come from its neighbours' codes. Only the rows asked for are decoded.
    """

    def __init__(self, dim: int, width: int, attention_dropout: float = 0.0) -> None:
        super().__init__()
        self.projection = nn.Linear(dim, dim, bias=False)
        self.layer = SparseGATConv(dim, width, dropout=attention_dropout)

    def forward(self, record: Pass) -> Tensor:
        codes, masked = record.code, record.visible.masked
        if masked is not None:
            codes = codes.index_fill(0, masked, 0)
        return self.layer(linear(codes, self.projection.weight), record.visible.adjacency, rows=masked)


class TiedDecoder(nn.Module):
    """Undoes a `GATEEncoder` layer by layer, with its transposed weights and its attention."""

    def forward(self, record: Pass) -> Tensor:
        x = record.code
        for weight, attention in reversed(record.extras["attention"]):
            x = linear(attention @ x, weight.T)
        return x


class DegreeDecoder(nn.Module):
    """Guesses how many of each node's edges are hidden."""

    def __init__(self, dim: int, hidden: int = 64) -> None:
        super().__init__()
        self.perceptron = Perceptron([dim, hidden, 1])

    def forward(self, record: Pass) -> Tensor:
        return self.perceptron(record.code).flatten()
