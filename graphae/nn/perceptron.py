"""The multi-layer perceptron that decoders and the adversary are made of."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from graphae.ops.dense import linear


class Perceptron(nn.Module):
    """Linear layers through `widths`, with ReLU between them."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(before, after) for before, after in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            x = linear(x.relu_() if depth else x, layer.weight, layer.bias)  # type: ignore[arg-type]
        return x
