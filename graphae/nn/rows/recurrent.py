"""Encoders and decoders of series. What follows a series' last known step is padding, and changes nothing."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from graphae.nn.autoencoder import Batch, Pass

_CELLS: dict[str, type[nn.LSTM | nn.GRU]] = {"lstm": nn.LSTM, "gru": nn.GRU}
_CLOCK_FREQUENCIES = 8


class Recurrence(nn.Module):
    """Recurrent layers through `widths`. Where they run both ways, each direction has the whole width."""

    def __init__(self, cell: str, widths: Sequence[int], both_ways: bool) -> None:
        super().__init__()
        self.layers, self.width = nn.ModuleList(), widths[0]
        for width in widths[1:]:
            self.layers.append(_CELLS[cell](self.width, width, batch_first=True, bidirectional=both_ways))
            self.width = width * (1 + both_ways)

    def forward(self, steps: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor]:
        """The last layer's output at each step, and its final state."""
        x = steps if lengths is None else pack_padded_sequence(steps, lengths.cpu(), True, enforce_sorted=False)
        for layer in self.layers:
            x, state = layer(x)
        outputs = x if isinstance(x, Tensor) else pad_packed_sequence(x, True, total_length=steps.shape[1])[0]
        return outputs, (state[0] if isinstance(state, tuple) else state).transpose(0, 1).flatten(1)


class RecurrentEncoder(nn.Module):
    """Reads `frame` time steps at once, since a recurrence is slow and forgetful over many short steps."""

    def __init__(self, cell: str, widths: Sequence[int], both_ways: bool, frame: int) -> None:
        super().__init__()
        channels, *hidden, dim = widths
        self.frame = frame
        self.recurrence = Recurrence(cell, [frame * channels, *hidden], both_ways)
        self.to_code = nn.Linear(self.recurrence.width, dim)

    def forward(self, record: Pass) -> Tensor:
        x, lengths = record.visible.dense, _lengths(record.visible)
        if lengths is not None:
            x = x * (torch.arange(x.shape[1], device=x.device) < lengths[:, None])[..., None]
        frames = F.pad(x, (0, 0, 0, -x.shape[1] % self.frame)).reshape(len(x), -1, self.frame * x.shape[2])
        return self.to_code(self.recurrence(frames, _in_frames(lengths, self.frame))[1])


class RecurrentDecoder(nn.Module):
    """Is told the code and the time at each frame, and never sees the series."""

    def __init__(self, cell: str, widths: Sequence[int], both_ways: bool, frame: int) -> None:
        super().__init__()
        dim, *hidden, channels = widths
        self.frame = frame
        self.recurrence = Recurrence(cell, [dim + 2 * _CLOCK_FREQUENCIES, *hidden], both_ways)
        self.to_steps = nn.Linear(self.recurrence.width, frame * channels)

    def forward(self, record: Pass) -> Tensor:
        code, (count, length, channels) = record.code, record.input.dense.shape
        times = torch.arange(math.ceil(length / self.frame), device=code.device)
        angles = times[:, None] * 2 * 0.5 ** torch.arange(_CLOCK_FREQUENCIES, device=code.device)
        clock = torch.cat([angles.sin(), angles.cos()], 1).expand(count, -1, -1)
        told = torch.cat([code[:, None].expand(-1, len(times), -1), clock], 2)
        outputs, _ = self.recurrence(told, _in_frames(_lengths(record.input), self.frame))
        return self.to_steps(outputs).reshape(count, -1, channels)[:, :length]


def _lengths(batch: Batch) -> Tensor | None:
    if batch.known is None:
        return None
    steps = torch.arange(1, batch.known.shape[1] + 1, device=batch.known.device)
    return (batch.known.any(2) * steps).amax(1).clamp(min=1)


def _in_frames(lengths: Tensor | None, frame: int) -> Tensor | None:
    return None if lengths is None else (lengths + frame - 1) // frame
