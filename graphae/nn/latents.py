"""Latents turn an encoder's output into a code."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Posterior
from graphae.ops.dense import normal_like

_LARGEST_LOG_STD = 20.0


class GaussianLatent(nn.Module):
    """Reads a mean and a log standard deviation side by side. Samples in training, else gives the mean."""

    def forward(self, hidden: Tensor) -> tuple[Tensor, Posterior]:
        # Elementwise kernels are several times faster on whole rows than on the halves' strided ones.
        mean, log_std = hidden.view(len(hidden), 2, -1).transpose(0, 1).contiguous().unbind()
        log_std = F.hardtanh(log_std, -_LARGEST_LOG_STD, _LARGEST_LOG_STD)
        posterior = Posterior(mean, log_std, log_std.exp())
        return torch.addcmul(mean, normal_like(mean), posterior.std) if self.training else mean, posterior
