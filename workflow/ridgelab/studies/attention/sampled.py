"""Measure the risk of the estimator `linear_attention`, on the prompts that the scorer draws.

The scorer is not used, since it would add dMMSE, whose cost grows with the pool size M.
"""

from collections.abc import Sequence

import pandas as pd
import torch

from ridgelab.icl.baselines.averages import linear_attention
from ridgelab.icl.baselines.problem import Problem
from ridgelab.icl.distributions.recipe import GAUSSIAN, POOL
from ridgelab.icl.pools import draw_pool
from ridgelab.icl.sampling import BLOCK, Sampler


def against_pool_size(
    dim: int, points: int, noise_variance: float, pool_sizes: Sequence[int], prompts: int, seed: int
) -> pd.DataFrame:
    """Tabulate MSE/D for each pool size, on the pool's tasks and on Gaussian ones."""
    tasks, rows = draw_pool(dim, max(pool_sizes), seed, 0), []
    for size in pool_sizes:
        pool = tasks[:size]
        samplers = [
            Sampler(d, dim, points, noise_variance, pool, seed, 0) for d in (POOL, GAUSSIAN)
        ]
        x, y = samplers[0].draw(1)
        problem = Problem(noise_variance, torch.from_numpy(pool), POOL, "auto", x, y)
        predict = linear_attention(problem)
        for sampler in samplers:
            blocks = (sampler.draw(min(BLOCK, prompts - at), at) for at in range(0, prompts, BLOCK))
            errors = [(predict(x, y) - y).double().square().mean(1) / dim for x, y in blocks]
            losses = pd.Series(torch.cat(errors).numpy())
            labels = {"M": size, "distribution": sampler.distribution.name, "prompts": prompts}
            found = {"mse_per_dim": losses.mean(), "se": losses.sem(), "skewness": losses.skew()}
            rows.append(labels | found)
    return pd.DataFrame(rows)
