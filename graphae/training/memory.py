"""How much memory a process may count on. It is the limit, not what is free just now, so that runs repeat."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import torch

from graphae.messages import InputError
from graphae.training.processes import place

# An array of a row per node stays in memory while it takes less than this share.
ARRAY_SHARE = 1 / 8


def available_memory(device: torch.device) -> int:
    """The GPU's bytes, or this process's part of the machine's or the container's."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return min([psutil.virtual_memory().total, *container_limits()]) // place().on_host


def container_limits(root: Path = Path("/")) -> Iterator[int]:
    """The memory limits of this process's control groups and of their parents, in version 1 or 2."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = (
            ("sys/fs/cgroup/memory", "memory.limit_in_bytes") if controllers else ("sys/fs/cgroup", "memory.max")
        )
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # not mounted here, or "max"
                yield int((root / mount / folder / name).read_text())


def fits_in_memory(size: int) -> bool:
    return size <= ARRAY_SHARE * available_memory(torch.device("cpu"))


def empty_rows(count: int, width: int) -> np.ndarray:
    """A float32 array, in a temporary file if it is too large for memory."""
    if fits_in_memory(4 * count * width):
        return np.empty((count, width), np.float32)
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # else a full disk would be a crash at some later write
            try:
                os.posix_fallocate(file.fileno(), 0, 4 * count * width)
            except OSError as error:
                raise InputError(
                    f"cannot keep {count:,} x {width:,} numbers in {tempfile.gettempdir()}: {error.strerror}; "
                    "point TMPDIR at a larger disk"
                ) from error
        return np.memmap(file, np.float32, "w+", shape=(count, width))
