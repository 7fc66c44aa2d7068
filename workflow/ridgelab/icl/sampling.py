"""Pools and prompts, exactly as the workflow draws them."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ridgelab import checks
from ridgelab.icl import tensor_checks
from ridgelab.icl.pools import draw_pool
from ridgelab.streams import stream

BLOCK = 1024  # prompts to a seed. To change it would change every stored result.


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
    blocks = prompt_blocks(dim, points, noise_variance, prompts, pool, seed, index, training_step)
    x, y = zip(*blocks, strict=True)
    return torch.cat(x), torch.cat(y)


def prompt_blocks(
    dim: int,
    points: int,
    noise_variance: float,
    prompts: int,
    pool: Tensor | None,
    seed: int,
    index: int,
    training_step: int | None = None,
) -> Iterator[tuple[Tensor, Tensor]]:
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    prompts = checks.whole("prompts", prompts)
    seed, index = checks.whole("seed", seed, 0), checks.whole("index", index, 0)
    sigma = math.sqrt(checks.nonnegative("noise_variance", noise_variance))
    pool = None if pool is None else tensor_checks.pool(pool, dim).detach().cpu()
    purpose = "evaluation" if training_step is None else "training prompts"
    step = checks.whole("training_step", training_step or 0, 0)
    # M and σ² are not in the address: conditions share x and the noise, which steadies curves.
    address = (dim, points, index, int(pool is None), step)
    for block, start in enumerate(range(0, prompts, BLOCK)):
        count = min(BLOCK, prompts - start)
        for_x, for_task, for_noise = stream(seed, purpose, *address, block).spawn(3)
        x = for_x.standard_normal((count, points, dim), np.float32)
        if pool is None:
            tasks = for_task.standard_normal((count, dim))
        else:
            tasks = pool[(for_task.random(count) * len(pool)).astype(np.int64)].double().numpy()
            if not np.isfinite(tasks).all():
                raise ValueError("pool holds NaN or infinite values")
        y = np.einsum("bkd,bd->bk", x, tasks) + sigma * for_noise.standard_normal((count, points))
        yield torch.from_numpy(x), torch.from_numpy(y.astype(np.float32))
