"""Pools and prompts as public calls, exactly as the workflow draws them."""

from typing import Any

import torch
from torch import Tensor

from ridgelab import checks
from ridgelab.icl import tensor_checks
from ridgelab.icl.distributions import choose
from ridgelab.icl.pools import draw_pool
from ridgelab.icl.sampling import Sampler, as_array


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
    distribution: Any = None,
) -> tuple[Tensor, Tensor]:
    """x (prompts, points, dim) and y (prompts, points), as float32 on the CPU.

    `distribution` is a name or a distribution. With none, tasks come from `pool`, or else from
    N(0, I). These are the prompts on which the workflow scores pool number `index` at K = `points`,
    and fewer are a prefix of more. Each `training_step` gives other prompts, from a stream that no
    evaluation uses.
    """
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    prompts, chosen = (
        checks.whole("prompts", prompts),
        choose.resolve(distribution, pool is not None),
    )
    choose.refuse_misfit(chosen, dim, points)
    sampler = Sampler(
        chosen,
        dim,
        points,
        checks.nonnegative("noise_variance", noise_variance),
        None if pool is None else as_array(tensor_checks.pool(pool, dim)),
        checks.whole("seed", seed, 0),
        checks.whole("index", index, 0),
        None if training_step is None else checks.whole("training_step", training_step, 0),
    )
    if chosen.shape and (prompts > chosen.shape[0] or training_step is not None):
        raise ValueError(
            f"the distribution {chosen.name} is a fixed set of {chosen.shape[0]:,} prompts: it has "
            "no more, and none for a training_step"
        )
    x, y, *_ = sampler.draw(prompts)
    return x, y
