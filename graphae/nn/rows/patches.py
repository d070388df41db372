"""Masked autoencoding of images: patches, a transformer over those shown, and teachers that see them all."""

import copy
import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from graphae.nn.autoencoder import Batch, Pass
from graphae.nn.corruptions import Masking
from graphae.nn.objectives import Objective
from graphae.nn.perceptron import ACTIVATIONS, Perceptron
from graphae.nn.rows.errors import CellError
from graphae.ops.dense import linear

_HEADS = 4


@dataclass(frozen=True)
class Grid:
    """Images of a `shape`, cut into squares of a `side`. Those at the right and the bottom are padded."""

    shape: tuple[int, ...]
    side: int

    @property
    def across(self) -> tuple[int, int]:
        return math.ceil(self.shape[1] / self.side), math.ceil(self.shape[2] / self.side)

    @property
    def count(self) -> int:
        return math.prod(self.across)

    def cut(self, images: Tensor) -> Tensor:
        """(n, patches, cells of a patch)."""
        padded = F.pad(images, (0, -self.shape[2] % self.side, 0, -self.shape[1] % self.side))
        return F.pixel_unshuffle(padded, self.side).flatten(2).mT

    def spread(self, flags: Tensor) -> Tensor:
        """From a flag per patch to one per pixel."""
        pixels = flags.view(len(flags), 1, *self.across).repeat_interleave(self.side, 2).repeat_interleave(self.side, 3)
        return pixels[..., : self.shape[1], : self.shape[2]]


class MaskPatches(Masking):
    """Hides a `rate` of each image's patches, but never all. `masked` has a flag per image and patch."""

    def __init__(self, grid: Grid, rate: float) -> None:
        super().__init__(min(rate, (grid.count - 1.5) / grid.count))
        self.count = grid.count

    def forward(self, batch: Batch) -> Batch:
        images = batch.dense
        hidden, _ = self.split(self.count, images.device)
        orders = torch.rand(len(images), self.count, device=images.device).argsort(1)
        return replace(batch, masked=orders < len(hidden))


class PatchEncoder(nn.Module):
    """A transformer over the patches shown. The code is read from their tokens, which go to `extras["tokens"]`."""

    def __init__(self, grid: Grid, width: int, depth: int, dim: int, activation: str) -> None:
        super().__init__()
        self.grid = grid
        self.embed = nn.Linear(grid.shape[0] * grid.side**2, width)
        self.places = nn.Parameter(torch.randn(grid.count, width) / 2)
        self.blocks = nn.Sequential(*(_Block(width, activation) for _ in range(depth)))
        self.to_code, self.activate = nn.Linear(grid.count * width, dim), ACTIVATIONS[activation]()

    def forward(self, record: Pass) -> Tensor:
        patches, masked = self.grid.cut(record.visible.dense), record.visible.masked
        every = (self.embed(patches) + self.places).flatten(0, 1)
        shown = torch.arange(len(every), device=every.device) if masked is None else (~masked).flatten().nonzero()[:, 0]
        tokens = self.blocks(every.index_select(0, shown).view(len(patches), -1, every.shape[1]))
        record.extras["tokens"] = tokens = F.layer_norm(tokens, tokens.shape[2:])
        # Each place has weights of its own, and the sum over those shown is scaled as dropout's is.
        placed = torch.zeros_like(every).index_copy(0, shown, tokens.flatten(0, 1)).view(len(patches), -1)
        return self.activate(linear(placed * (len(every) / len(shown)), self.to_code.weight, self.to_code.bias))


class MaskedPixelError(CellError):
    """The error in the hidden patches alone (He et al. 2022)."""

    def __init__(self, grid: Grid, loss: str) -> None:
        super().__init__(loss)
        self.grid = grid

    def asked(self, record: Pass) -> Tensor | None:
        assert record.visible.masked is not None
        hidden = self.grid.spread(record.visible.masked).expand_as(record.input.dense)
        return hidden if record.input.known is None else hidden & record.input.known


class MomentumTeacher(nn.Module):
    """A running average of an encoder, which sees whole images. It moves once for each step of training."""

    def __init__(self, student: nn.Module, momentum: float) -> None:
        super().__init__()
        self._student, self.momentum = (student,), momentum
        self.encoder = copy.deepcopy(student).requires_grad_(False)

    def forward(self, batch: Batch) -> Pass:
        is_learning = torch.is_grad_enabled()
        with torch.no_grad():
            if is_learning:
                for own, students in zip(self.encoder.parameters(), self._student[0].parameters(), strict=True):
                    own.lerp_(students, 1 - self.momentum)
            record = Pass(batch, batch)
            record.code = self.encoder(record)
        return record


class TeacherContrast(Objective):
    """InfoNCE: a masked image's code must pick out the teacher's code of that image, slightly shifted."""

    def __init__(self, teacher: MomentumTeacher, dim: int, temperature: float, shift: int, weight: float) -> None:
        super().__init__(weight)
        self.teacher, self.temperature, self.shift = teacher, temperature, shift
        self.predictor = Perceptron([dim, 2 * dim, dim])

    def rows(self, record: Pass) -> Tensor:
        images, shift = record.input.dense, self.shift
        top, left = torch.randint(2 * shift + 1, (2,)).tolist()
        shifted = (
            F.pad(images, [shift] * 4, "replicate").narrow(2, top, images.shape[2]).narrow(3, left, images.shape[3])
        )
        keys = self.teacher(replace(record.input, x=shifted)).code
        cosines = F.normalize(self.predictor(record.code)) @ F.normalize(keys - keys.mean(0)).T
        return F.cross_entropy(
            cosines / self.temperature, torch.arange(len(keys), device=keys.device), reduction="none"
        )


class TeacherDistance(Objective):
    """1 - cos between the decoder's tokens and the teacher's normalised ones, in the hidden patches."""

    def __init__(self, teacher: MomentumTeacher) -> None:
        super().__init__()
        self.teacher = teacher

    def rows(self, record: Pass) -> Tensor:
        targets, masked = self.teacher(record.input).extras["tokens"], record.visible.masked
        assert masked is not None
        # Less each place's mean token, or knowing the place would be enough.
        cosines = F.cosine_similarity(record.reconstructions["tokens"], targets - targets.mean(0), dim=2)
        return ((1 - cosines) * masked).sum(1) / masked.sum(1).clamp(min=1)


class _Block(nn.Module):
    def __init__(self, width: int, activation: str) -> None:
        super().__init__()
        self.heads = math.gcd(_HEADS, width)
        self.before_attention, self.before_perceptron = nn.LayerNorm(width), nn.LayerNorm(width)
        self.to_heads, self.from_heads = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.perceptron = Perceptron([width, 2 * width, width], activation)

    def forward(self, tokens: Tensor) -> Tensor:
        heads = linear(self.before_attention(tokens), self.to_heads.weight, self.to_heads.bias)
        attended = F.scaled_dot_product_attention(*heads.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4))
        tokens = tokens + linear(attended.transpose(1, 2).flatten(2), self.from_heads.weight, self.from_heads.bias)
        return tokens + self.perceptron(self.before_perceptron(tokens))
