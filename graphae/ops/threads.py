"""Using every core for SciPy's sparse kernels, which run on one thread and let other threads run meanwhile."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a block of work in memory.
_MOST_THREADS = 8


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` of each item, in order, on as many threads as torch may use."""
    if (threads := min(torch.get_num_threads(), _MOST_THREADS)) == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
