"""Random streams, and the pools drawn from them. NumPy alone, so that a pool's job is quick."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Purpose(IntEnum):
    """Part of a stream's address. To renumber one would change every stored result."""

    POOL = 0
    EVALUATION = 1
    TRAINING = 2
    MODEL = 3
    PATHS = 4


def stream(seed: int, purpose: Purpose, *address: int) -> np.random.Generator:
    """Streams at different addresses are independent, whatever else is drawn, and where."""
    sequence = np.random.SeedSequence(seed, spawn_key=(purpose, *address))
    return np.random.Generator(np.random.PCG64(sequence))


def draw_pool(dim: int, size: int, seed: int, index: int) -> NDArray[np.float32]:
    """NumPy fills an array in order, so a smaller pool is a prefix of a larger."""
    return stream(seed, Purpose.POOL, dim, index).standard_normal((size, dim), np.float32)


def draw_pools(dim: int, size: int, pools: int, seed: int) -> NDArray[np.float32]:
    return np.stack([draw_pool(dim, size, seed, index) for index in range(pools)])
