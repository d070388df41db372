"""Faster forms of two dense operations that dominate wide layers on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional as F

# Multiplications from which oneDNN repays its set-up.
_LARGE_PRODUCT = 1 << 25


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` of a matrix."""
    if x.device.type != "cpu" or len(x) * weight.numel() < _LARGE_PRODUCT:
        return F.linear(x, weight, bias)
    # As a 1 x 1 convolution the product goes to oneDNN, which uses AVX-512 on AMD processors; MKL does not.
    image = x.contiguous().view(1, len(x), 1, -1).permute(0, 3, 1, 2)
    return F.conv2d(image, weight[:, :, None, None], bias).permute(0, 2, 3, 1).reshape(len(x), -1)


def dropout(x: Tensor, rate: float) -> Tensor:
    """`F.dropout` with the rate rounded to 256ths, so that an element needs one random byte."""
    threshold = min(round(rate * 256), 255)
    if not threshold:
        return x
    words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64, device=x.device).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(threshold)
    return x * kept.to(x.dtype).mul_(256 / (256 - threshold))
