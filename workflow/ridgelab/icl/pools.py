"""Pools of tasks, in NumPy alone, so that the job that stores them is quick."""

import numpy as np
from numpy.typing import NDArray

from ridgelab.streams import stream


def draw_pool(dim: int, size: int, seed: int, index: int) -> NDArray[np.float32]:
    """NumPy fills an array in order, so a smaller pool is a prefix of a larger."""
    return stream(seed, "pool", dim, index).standard_normal((size, dim), np.float32)


def draw_pools(dim: int, size: int, pools: int, seed: int) -> NDArray[np.float32]:
    return np.stack([draw_pool(dim, size, seed, index) for index in range(pools)])
