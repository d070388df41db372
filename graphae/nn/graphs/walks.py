"""A denoising autoencoder of walks: from a node's noisy row, tell where its walk ended."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Pass
from graphae.nn.objectives import Objective
from graphae.ops.dense import linear


class PartnerDecoder(nn.Module):
    """A logit from each pair's source to every pair's target: their codes' cosine, over `temperature`."""

    def __init__(self, temperature: float) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, record: Pass) -> Tensor:
        assert record.visible.positives is not None
        codes = F.normalize(record.code)
        sources, targets = (codes.index_select(0, rows) for rows in record.visible.positives.ends)
        return linear(sources / self.temperature, targets)


class PartnerCrossEntropy(Objective):
    """The cross-entropy of picking each source's own target, which is InfoNCE (van den Oord et al. 2018)."""

    def rows(self, record: Pass) -> Tensor:
        logits = record.reconstructions["partners"]
        return F.cross_entropy(logits, torch.arange(len(logits), device=logits.device), reduction="none")
