"""Pools and prompts, exactly as the workflow draws them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ridgelab import checks
from ridgelab.icl import tensor_checks
from ridgelab.icl.pools import draw_pool
from ridgelab.icl.threads import in_slices
from ridgelab.streams import stream

BLOCK = 1024  # prompts that share a random stream. Changing it would change every stored result.
_WORK_OF_A_DRAW = 100  # a random number takes as long as this many of a kernel's multiplications


def sample_pool(dim: int, size: int, *, seed: int = 0, index: int = 0) -> Tensor:
    """The workflow's pool number `index`: `size` tasks from N(0, I), as float32 (size, dim)."""
    dim, size = checks.whole("dim", dim), checks.whole("size", size)
    seed, index = checks.whole("seed", seed, 0), checks.whole("index", index, 0)
    return torch.from_numpy(draw_pool(dim, size, seed, index))


def sample_prompts(
    dim: int,
    points: int,
    noise_variance: float,
    prompts: int,
    *,
    pool: Tensor | None = None,
    seed: int = 0,
    index: int = 0,
    training_step: int | None = None,
) -> tuple[Tensor, Tensor]:
    """x (prompts, points, dim) and y (prompts, points), as float32 on the CPU.

    Tasks come from `pool`, or with none from N(0, I). These are the prompts on which the workflow
    scores pool number `index`, and fewer are a prefix of more. Each `training_step` gives other
    prompts, from a stream that no evaluation uses.
    """
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    sampler = Sampler(
        dim,
        points,
        checks.nonnegative("noise_variance", noise_variance),
        None if pool is None else as_array(tensor_checks.pool(pool, dim)),
        checks.whole("seed", seed, 0),
        checks.whole("index", index, 0),
        None if training_step is None else checks.whole("training_step", training_step, 0),
    )
    return sampler.draw(checks.whole("prompts", prompts))


def as_array(pool: Tensor) -> NDArray[Any]:
    """The same values, with no copy of a pool that is on the CPU in float32 or float64."""
    return pool.detach().cpu().to(torch.promote_types(pool.dtype, torch.float32)).numpy()


@dataclass(frozen=True)
class Sampler:
    """An endless sequence of prompts, whose blocks can be drawn in any order and on any thread."""

    dim: int
    points: int
    noise_variance: float
    pool: NDArray[Any] | None
    seed: int
    index: int
    training_step: int | None = None

    def draw(self, count: int, start: int = 0) -> tuple[Tensor, Tensor]:
        """Draw `count` prompts on torch's threads, from number `start`, a multiple of BLOCK."""
        x = np.empty((count, self.points, self.dim), np.float32)
        y = np.empty((count, self.points), np.float32)

        def fill_blocks(first: int, stop: int) -> None:
            for at in range(first, stop, BLOCK):
                self.fill(start + at, x[at : at + BLOCK], y[at : at + BLOCK])

        in_slices(fill_blocks, count, BLOCK, _WORK_OF_A_DRAW * x[BLOCK:].size)
        return torch.from_numpy(x), torch.from_numpy(y)

    def fill(self, start: int, x: NDArray[np.float32], y: NDArray[np.float32]) -> None:
        """Fill x and y with the first prompts of the block at `start`.

        NumPy releases the GIL while it draws, so threads can fill different blocks at once.
        """
        purpose = "evaluation" if self.training_step is None else "training prompts"
        step, block = self.training_step or 0, start // BLOCK
        # M and σ² are left out of the address, so conditions that differ only in them share x and
        # the noise. That makes curves over M smoother.
        address = (self.dim, self.points, self.index, int(self.pool is None), step, block)
        for_x, for_task, for_noise = stream(self.seed, purpose, *address).spawn(3)
        for_x.standard_normal(dtype=np.float32, out=x)
        if self.pool is None:
            tasks = for_task.standard_normal((len(x), self.dim))
        else:
            chosen = (for_task.random(len(x)) * len(self.pool)).astype(np.int64)
            tasks = self.pool[chosen].astype(np.float64)
            if not np.isfinite(tasks).all():
                raise ValueError("pool holds NaN or infinite values")
        noise = math.sqrt(self.noise_variance) * for_noise.standard_normal(y.shape)
        y[:] = np.einsum("bkd,bd->bk", x.astype(np.float64), tasks) + noise
