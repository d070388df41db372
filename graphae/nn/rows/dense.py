"""Encoders and decoders of a table's rows."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.perceptron import ACTIVATIONS, Perceptron
from graphae.ops.dense import linear
from graphae.ops.spectral import principal_axes


class DenseEncoder(nn.Module):
    """A perceptron of the visible row, then the code's own activation."""

    def __init__(self, perceptron: Perceptron, code_activation: str = "none") -> None:
        super().__init__()
        self.perceptron, self.activate = perceptron, ACTIVATIONS[code_activation]()

    def forward(self, record: Pass) -> Tensor:
        return self.activate(self.perceptron(record.visible.dense))

    def squared_jacobians(self, x: Tensor) -> Tensor:
        """For each row, the squared Frobenius norm of the code's derivative by the input."""
        layers = self.perceptron.linears
        slopes = []
        for layer in layers:
            activate = self.activate if layer is layers[-1] else self.perceptron.activate
            before = layer(x)
            x = activate(before.clone())
            slopes += torch.autograd.grad(x.sum(), before, create_graph=True)
        first = layers[0].weight
        if len(layers) == 1:
            return slopes[0].square() @ first.square().sum(1)
        chain = torch.diag_embed(slopes[-1])
        for layer, slope in zip(layers[:0:-1], slopes[-2::-1], strict=True):
            chain = (chain @ layer.weight) * slope[:, None]
        # Through the first layer's Gram matrix, so that no rows x code x columns array is made.
        return ((chain @ (first @ first.T)) * chain).sum((1, 2))


class DenseDecoder(nn.Module):
    """A perceptron of the code; each row of its output takes the `shape`, if one is given."""

    def __init__(self, perceptron: Perceptron, shape: Sequence[int] = (-1,)) -> None:
        super().__init__()
        self.perceptron, self.shape = perceptron, tuple(shape)

    def forward(self, record: Pass) -> Tensor:
        return self.perceptron(record.code).unflatten(-1, self.shape)


class TiedDenseDecoder(nn.Module):
    """An encoder's perceptron run backward, with its weights transposed and biases of its own."""

    def __init__(self, perceptron: Perceptron) -> None:
        super().__init__()
        self._tied = (perceptron,)  # in a tuple, so that torch does not count its weights twice
        self.biases = nn.ParameterList(torch.zeros(layer.in_features) for layer in reversed(perceptron.linears))

    def forward(self, record: Pass) -> Tensor:
        x, (perceptron,) = record.code, self._tied
        for depth, (layer, bias) in enumerate(zip(reversed(perceptron.linears), self.biases, strict=True)):
            x = linear(perceptron.activate(x) if depth else x, layer.weight.T, bias)
        return x


class ShortcutEncoder(DenseEncoder):
    """Adds a fixed linear path, so that training starts from PCA and learns only what is curved."""

    weight: Tensor
    centre: Tensor

    def __init__(self, perceptron: Perceptron) -> None:
        super().__init__(perceptron.starting_at_zero())
        first, *_, last = 2 * perceptron.linears
        self.register_buffer("weight", torch.zeros(last.out_features, first.in_features))
        self.register_buffer("centre", torch.zeros(first.in_features))

    def start_from(self, x: Tensor) -> None:
        """The path gives the principal components of `x`, with a mean variance of 1."""
        self.centre.copy_(x.mean(0))
        axes = principal_axes(x - self.centre, len(self.weight))
        self.weight.copy_(axes / linear(x - self.centre, axes).square().mean().sqrt().clamp(min=1e-3))

    def forward(self, record: Pass) -> Tensor:
        x = record.visible.dense
        return self.perceptron(x) + linear(x, self.weight, -(self.weight @ self.centre))

    def undo(self, code: Tensor) -> Tensor:
        return linear(code / self.weight[0].square().sum().clamp(min=1e-12), self.weight.T, self.centre)


class ShortcutDecoder(nn.Module):
    """Another decoder, plus the way back along a `ShortcutEncoder`'s linear path."""

    def __init__(self, decoder: nn.Module, encoder: ShortcutEncoder) -> None:
        super().__init__()
        self.decoder, self._undo = decoder, encoder.undo

    def forward(self, record: Pass) -> Tensor:
        return self.decoder(record) + self._undo(record.code)


class StackedMaps(nn.Module):
    """Linear maps with tanh between them, whose outputs side by side are the code (Chen et al. 2012)."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.maps = Perceptron(widths)

    def forward(self, record: Pass) -> Tensor:
        outputs: list[Tensor] = []
        for layer in self.maps.linears:
            outputs.append(layer(outputs[-1].tanh() if outputs else record.visible.dense))
        return torch.cat(outputs, 1)


class FirstColumns(nn.Module):
    """For a code that begins with the reconstruction."""

    def forward(self, record: Pass) -> Tensor:
        return record.code[:, : record.input.dense.shape[1]]
