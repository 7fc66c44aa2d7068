"""Exact risks of linear attention, which need no sampled prompts.

Risk is the expected MSE. The layer is trained on a pool of M tasks, each a vector of D weights.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ridgelab.icl.models.linear_attention import linear_attention_risk, train
from ridgelab.icl.pools import draw_pool
from ridgelab.icl.risk import LARGEST_DIM, ridge_risk

_STEP = 1e-4  # of the central difference that gives df/dσ², as a fraction of σ²


def against_pool_size(
    dim: int, points: int, noise_variance: float, pool_sizes: Sequence[int], seed: int
) -> pd.DataFrame:
    """Give the risks of linear attention and of ridge, for each pool size and distribution.

    `limit` is linear attention's risk with an infinite pool. All are means over K, divided by D.
    """
    setting = {"dim": dim, "points": points, "noise_variance": noise_variance}
    tasks = draw_pool(dim, max(pool_sizes), seed, 0)
    ridge, ridge_bias = _ridge(dim, points, noise_variance)
    limit = linear_attention_risk(dim, points, noise_variance)["gaussian"].mean()
    rows = []
    for size in pool_sizes:
        pool = tasks[:size]
        mean_square = {"pool": np.einsum("md,md->", pool, pool, dtype=float) / pool.size}
        for name, risk in linear_attention_risk(dim, points, noise_variance, pool).items():
            # x has no preferred direction, so ridge's risk on a task is affine in ‖w‖².
            ridge_here = ridge + ridge_bias * (mean_square.get(name, 1) - 1)
            errors = {"mse_per_dim": risk.mean(), "ridge": ridge_here, "limit": limit}
            labels = {**setting, "M": size, "distribution": name}
            rows.append(labels | {column: mse / dim for column, mse in errors.items()})
    return pd.DataFrame(rows)


def _ridge(dim: int, points: int, noise_variance: float) -> tuple[float, float]:
    """Give ridge's risk on Gaussian tasks, and the squared bias within it, as means over K.

    With G = XᵀX, the risk is σ² + f for f = E tr σ²(G + σ²I)⁻¹. The squared bias is E tr σ⁴(G +
    σ²I)⁻², which is f − σ² df/dσ².
    """
    if noise_variance and dim > LARGEST_DIM:
        return np.nan, np.nan
    below, risk, above = (
        ridge_risk(dim, points, noise_variance * (1 + step)).mean() for step in (-_STEP, 0, _STEP)
    )
    return risk, risk - (above - below) / (2 * _STEP)


def against_tasks(
    dims: Sequence[int],
    tasks_per_dim: Sequence[float],
    examples_per_dim: float,
    noise_per_dim: float,
    pools: int,
    seed: int,
) -> pd.DataFrame:
    """Give the risk on Gaussian tasks less the risk on the pool, for each D, pool and M.

    The counts of examples and tasks are rounded, and the columns `alpha` and `kappa` give the
    rounded counts divided by D.
    """
    rows = []
    for dim in dims:
        examples = max(1, round(examples_per_dim * dim))
        sizes = sorted({max(1, round(ratio * dim)) for ratio in tasks_per_dim})
        for index in range(pools):
            tasks = draw_pool(dim, sizes[-1], seed, index)
            for size in sizes:
                risks = train(tasks[:size], noise_per_dim * dim).risks(np.array([examples]))
                gap = (risks["gaussian"] - risks["pool"]).item() / dim
                ratios = {"alpha": examples / dim, "kappa": size / dim, "rho": noise_per_dim}
                rows.append({"dim": dim, "M": size, **ratios, "pool": index, "gap": gap})
    return pd.DataFrame(rows)
