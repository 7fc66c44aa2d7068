"""Draw pools: fixed sets of tasks, or weight vectors. Without torch, the job starts quickly."""

import numpy as np
from numpy.typing import NDArray

from ridgelab.streams import stream


def draw_pool(dim: int, size: int, seed: int, index: int) -> NDArray[np.float32]:
    """Draw pool number `index`. NumPy fills it in order, so it is a prefix of any larger pool."""
    return stream(seed, "pool", dim, index).standard_normal((size, dim), np.float32)


def draw_pools(dim: int, size: int, pools: int, seed: int) -> NDArray[np.float32]:
    return np.stack([draw_pool(dim, size, seed, index) for index in range(pools)])
