"""Reorder a pool so that dMMSE's CPU kernel can skip more of it.

That kernel drops a tile of tasks once all of them fit a prompt badly, which comes sooner if they
are alike. The order changes a prediction only by rounding.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_TILE = 64  # tasks that the kernel keeps or drops together
_CELL = 16  # tasks in a cell of the grid, on average
_SAMPLE = 4096  # tasks from which each coordinate's quantiles are estimated


def neighbours_together(pool: Tensor) -> Tensor:
    """The tasks of a CPU pool (M, D), in tiles of neighbours. The order depends on `pool` alone."""
    if len(pool) <= _TILE:
        return pool
    tasks = pool.to(torch.promote_types(pool.dtype, torch.float32)).numpy()
    order = np.argsort(_cells(tasks), kind="stable")
    # No tile is dropped until a good task has been seen, and a sorted pool may keep those for last.
    tiles = order[: len(order) // _TILE * _TILE].reshape(-1, _TILE)
    tiles[:] = tiles[np.random.default_rng(0).permutation(len(tiles))]
    return torch.from_numpy(tasks.take(order, 0))


def _cells(pool: NDArray[np.floating]) -> NDArray[np.unsignedinteger]:
    """The number of each task's cell in a grid, along a path that visits neighbours in turn.

    Each bit of the number halves the tasks by one coordinate, and the coordinates take turns, as
    on a Morton curve. The bits are read as a Gray code, so successive cells differ in only one.
    """
    bits = (len(pool) // _CELL).bit_length() - 1
    columns = pool.T[:bits].copy()
    cells = np.zeros(len(pool), np.min_scalar_type(2**bits - 1))
    ranks = [np.zeros_like(cells) for _ in columns]  # which of a coordinate's quantiles so far
    for bit in range(bits):
        level, i = divmod(bit, len(columns))
        sample = np.sort(columns[i][:: max(1, len(pool) // _SAMPLE)])
        cuts = sample[(2 * np.arange(2**level) + 1) * len(sample) >> (level + 1)]
        above = columns[i] >= cuts.take(ranks[i])
        ranks[i] = 2 * ranks[i] + above
        cells = 2 * cells + ((cells & 1) ^ above)
    return cells
