"""Arrays whose rows are the vectors of `lanes.py`, for the numba kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.icl.kernels.lanes import transpose_block
from ridgelab.jit import jit

Array = NDArray[Any]


@jit()
def aligned_zeros(count: int, size: int, like: Array) -> Array:
    """Zeros for `count` vectors of `size` bytes, none of which straddles two cache lines."""
    lanes = size // like.itemsize
    space = np.zeros((count + 1) * lanes, like.dtype)
    start = (-np.int64(space.ctypes.data) % 64) // like.itemsize
    return space[start : start + count * lanes].reshape(count, lanes)


@jit()
def into_lanes(rows: Array, first: int, count: int, vectors: Array) -> None:
    """Transpose `count` rows, from row `first` on, so that each fills one lane of `vectors`."""
    length, blocked = rows.shape[1], 0
    if count == vectors.shape[1]:
        blocked = length - length % 4
        for lane in range(0, count, 32 // rows.itemsize):
            for index in range(0, blocked, 4):
                transpose_block(rows, first + lane, index, vectors, lane)
    for lane in range(count):
        for index in range(blocked, length):
            vectors[index, lane] = rows[first + lane, index]
