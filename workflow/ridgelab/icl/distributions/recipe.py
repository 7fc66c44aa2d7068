"""How a built-in distribution is drawn. Each changes one or two steps of `gaussian`'s recipe."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ridgelab.icl.sampling import Array, Distribution, Sampler
from ridgelab.streams import stream


class Block(NamedTuple):
    """A block of prompts that is being drawn, with the generators that a recipe may use.

    Draw from each generator only once, with prompts along the first axis, so that fewer prompts
    are a prefix of more.
    """

    sampler: Sampler
    size: int
    for_task: np.random.Generator
    for_choices: np.random.Generator  # for whatever `gaussian` does not draw


def linear(x: Array, tasks: Array) -> Array:
    return np.einsum("bkd,bd->bk", x, tasks)


def gaussian_tasks(block: Block) -> Array:
    return block.for_task.standard_normal((block.size, block.sampler.dim))


def choices(
    generator: np.random.Generator, shape: int | tuple[int, ...], among: int | Array
) -> Array:
    """Draw uniform whole numbers below `among`, each from exactly one random number."""
    return (generator.random(shape) * among).astype(np.int64)


@dataclass(frozen=True)
class Recipe:
    """The steps that draw a block of prompts. The defaults give `gaussian`.

    `inputs` and `queries` transform z ~ N(0, I), of shape (B, K, D). `labels` gives the labels of
    x before noise is added.
    """

    inputs: Callable[[Block, Array], Array] = lambda block, z: z
    queries: Callable[[Block, Array], Array] | None = None
    labels: Callable[[Block, Array], Array] = lambda block, x: linear(x, gaussian_tasks(block))
    noise_sd: Callable[[Block], float | Array] = lambda block: math.sqrt(
        block.sampler.noise_variance
    )

    def as_distribution(self, name: str, family: str, options: Mapping[str, float]) -> Distribution:
        def draw(sampler: Sampler, number: int, size: int) -> tuple[Array, ...]:
            purpose = "evaluation" if sampler.training_step is None else "training prompts"
            # The stream does not depend on M, σ² or the options, and of the families only `pool`
            # has its own. So conditions share z, w and the noise, and differ only by what is
            # being studied.
            address = (sampler.dim, sampler.points, sampler.index, int(family != "pool"))
            parent = stream(sampler.seed, purpose, *address, sampler.training_step or 0, number)
            for_z, for_task, for_noise, for_choices = parent.spawn(4)
            block, points = Block(sampler, size, for_task, for_choices), sampler.points

            z = for_z.standard_normal((size, points, sampler.dim), np.float32)
            x = self.inputs(block, z)
            if self.queries:
                x = np.concatenate([x, self.queries(block, z)], 1)
            x = (options["input_scale"] * x).astype(np.float32, copy=False)
            if sampler.used_dim:
                x[..., sampler.used_dim :] = 0
            y = options["task_scale"] * self.labels(block, x.astype(np.float64))
            noise = self.noise_sd(block) * for_noise.standard_normal((size, points))
            if not self.queries:
                return x, y + noise
            # Along axis 1, x and y hold the examples and then the queries. Query j is predicted
            # from the examples before j, so it can reuse the noise of example j. No prediction
            # reads the last example, so the last query overwrites it.
            x[:, points - 1], y[:, points - 1] = x[:, -1], y[:, -1]
            return x[:, :points], y[:, :points] + noise, x[:, points:], y[:, points:] + noise

        return Distribution(name, draw, family, options, separate_queries=bool(self.queries))


def _pool_labels(block: Block, x: Array) -> Array:
    pool = block.sampler.pool
    assert pool is not None
    tasks = pool[choices(block.for_task, block.size, len(pool))].astype(np.float64)
    if not np.isfinite(tasks).all():
        raise ValueError("pool holds NaN or infinite values")
    return linear(x, tasks)


# Training uses these. They are not in `built_in.py`, so that a new distribution retrains no model.
FROM_POOL = Recipe(labels=_pool_labels)
_UNSCALED = {"input_scale": 1.0, "task_scale": 1.0}
POOL = FROM_POOL.as_distribution("pool", "pool", _UNSCALED)
GAUSSIAN = Recipe().as_distribution("gaussian", "gaussian", _UNSCALED)
