"""A decoder that is a diffusion model, conditioned on the code (Preechakul et al. 2022)."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Pass
from graphae.nn.perceptron import Perceptron
from graphae.ops.dense import normal_like

_FREQUENCIES = 4


class DiffusionDecoder(nn.Module):
    """A row at the angle t is cos(t) x + sin(t) noise, from clean at 0 to pure noise at a right angle.

    In training it guesses the clean row from one such mix. Otherwise it walks there in `steps` DDIM steps, from
    noise if `extras["sampling"]` is set, and else from the noise's mean, so that one code has one answer.
    """

    def __init__(self, dim: int, hidden: Sequence[int], width: int, activation: str, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.velocity = Perceptron([width + dim + _FREQUENCIES, *hidden, width], activation)

    def forward(self, record: Pass) -> Tensor:
        x, code = record.input.dense, record.code
        if self.training:
            angles = torch.rand(len(x), 1, device=x.device) * (math.pi / 2)
            return self.denoise(angles.cos() * x + angles.sin() * normal_like(x), angles, code)
        noisy = normal_like(x) if record.extras.get("sampling") else torch.zeros_like(x)
        for now, then in pairwise(torch.linspace(math.pi / 2, 0, self.steps + 1).tolist()):
            clean = self.denoise(noisy, x.new_full((len(x), 1), now), code)
            noisy = math.cos(then) * clean + math.sin(then) / math.sin(now) * (noisy - math.cos(now) * clean)
        return noisy

    def denoise(self, noisy: Tensor, angles: Tensor, code: Tensor) -> Tensor:
        signal, clock = angles.cos(), (angles * torch.arange(1, _FREQUENCIES + 1, device=code.device)).cos()
        # A narrow perceptron cannot cancel wide noise, so the noisy row passes straight through only where it is faint.
        return signal**8 * noisy + angles.sin() * self.velocity(torch.cat([signal * noisy, code, clock], 1))
