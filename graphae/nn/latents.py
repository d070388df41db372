"""Latents turn an encoder's output into a code."""

import torch
from torch import Tensor, nn

from graphae.nn.autoencoder import Posterior

_LARGEST_LOG_STD = 10.0


class GaussianLatent(nn.Module):
    """Reads a mean and a log standard deviation side by side. Samples in training, else gives the mean."""

    def forward(self, hidden: Tensor) -> tuple[Tensor, Posterior]:
        # Elementwise kernels are several times faster on whole rows than on the halves' strided ones.
        mean, log_std = hidden.view(len(hidden), 2, -1).transpose(0, 1).contiguous().unbind()
        posterior = Posterior(mean, log_std.clamp(max=_LARGEST_LOG_STD))
        if not self.training:
            return mean, posterior
        return torch.addcmul(mean, torch.randn_like(mean), posterior.log_std.exp()), posterior
