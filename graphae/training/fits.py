"""The scope of one `fit`: its random numbers, and what tells it from every other fit."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse

from graphae.messages import InputError
from graphae.training.devices import seeded
from graphae.training.processes import from_peers

_BYTES_PER_UPDATE = 1 << 24


@dataclass(frozen=True, eq=False)
class Fit:
    settings: dict[str, str]
    data: Iterable[Any]
    rng: np.random.Generator
    device: torch.device

    @cached_property
    def digest(self) -> str:
        return digest(self.data)

    def identity(self) -> dict[str, str]:
        return self.settings | {"data": self.digest}

    def difference(self, other: Mapping[str, str]) -> str | None:
        """How the fit of that identity differs from this one, in words."""
        for name, own in self.identity().items():
            if other.get(name) != own:
                return "other data" if name == "data" else f"{name}={other.get(name)}, not {own}"
        return None


_CURRENT: ContextVar[Fit | None] = ContextVar("fit", default=None)
current_fit = _CURRENT.get


@contextmanager
def fitting(
    model: str, settings: Mapping[str, Any], data: Iterable[Any], device: torch.device
) -> Iterator[np.random.Generator]:
    """`seeded` by `settings["seed"]`, for a block whose runs of the loop can be resumed and shared.

    Args:
        data: The arrays that are learned from: dense, sparse or None. Read only to check a checkpoint or a peer.
    """
    described = {"model": model} | {name: str(value) for name, value in settings.items() if name != "device"}
    with seeded(settings["seed"], device) as rng:
        fit = Fit(described, data, rng, device)
        for rank, identity in enumerate(from_peers(fit.identity)):
            if difference := fit.difference(identity):
                raise InputError(f"process {rank} has {difference}; give every host the same files and options")
        token = _CURRENT.set(fit)
        try:
            yield rng
        finally:
            _CURRENT.reset(token)


def decided(**choices: object) -> None:
    """Add to the fit's identity what was chosen from the machine, which another machine may choose otherwise."""
    if fit := current_fit():
        fit.settings.update({name: str(value) for name, value in choices.items()})


def digest(arrays: Iterable[Any]) -> str:
    """A checksum of dense and sparse arrays."""
    hashed = hashlib.sha256()
    for array in arrays:
        for part in _dense_parts(array):
            hashed.update(f"{part.shape} {part.dtype}".encode())
            for block in np.array_split(part, 1 + part.nbytes // _BYTES_PER_UPDATE):
                hashed.update(block.tobytes())
    return hashed.hexdigest()


def _dense_parts(array: Any) -> list[np.ndarray]:
    if sparse.issparse(array):
        rows = array.tocsr()
        return [rows.indptr, rows.indices, rows.data]
    return [] if array is None else [np.atleast_1d(array.cpu() if isinstance(array, torch.Tensor) else array)]
