"""Fit linear attention to a finite number of prompts, which shows double descent.

The layer predicts queryᵀ Γ features, where the features are a prompt's means of yᵢxᵢ and of yᵢ² /
D. So fitting the matrix Γ is linear least squares.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ridgelab.icl.models.linear_attention import Array
from ridgelab.icl.pools import draw_pool
from ridgelab.streams import stream

_PENALTY = 1e-12  # times the Gram matrix's mean diagonal; it picks the fit of least norm


def against_prompts(
    dim: int,
    prompts_per_dim_squared: Sequence[float],
    tasks_per_dim: float,
    examples_per_dim: float,
    noise_per_dim: float,
    repeats: int,
    seed: int,
) -> pd.DataFrame:
    """Give the exact risk of a fit, for each repeat, number of training prompts and distribution.

    The counts are rounded, and the columns of ratios are worked out from the rounded counts.
    """
    size, examples = (max(1, round(ratio * dim)) for ratio in (tasks_per_dim, examples_per_dim))
    counts = sorted({max(1, round(ratio * dim**2)) for ratio in prompts_per_dim_squared})
    ratios = {"alpha": examples / dim, "kappa": size / dim, "rho": noise_per_dim}
    noise_variance, rows = noise_per_dim * dim, []
    for index in range(repeats):
        pool = draw_pool(dim, size, seed, index).astype(float)
        for count in counts:
            generator = stream(seed, "attention training", dim, index, count)
            gamma = fit(*draw(generator, pool, count, examples, noise_variance))
            for name, tasks in {"pool": pool, "gaussian": None}.items():
                labels = {"dim": dim, "M": size, **ratios, "prompts": count, "tau": count / dim**2}
                mse = risk(gamma, tasks, examples, noise_variance)
                rows.append(labels | {"distribution": name, "mse_per_dim": mse / dim})
    return pd.DataFrame(rows)


def draw(
    generator: np.random.Generator, pool: Array, count: int, n: int, noise_variance: float
) -> tuple[Array, Array, Array]:
    """Draw the queries, features and labels of `count` prompts, without drawing their n examples.

    With s = ‖w‖² + σ², Σyᵢ² is s times a χ² variable. Given its label, xᵢ is N(wyᵢ / s, I − wwᵀ /
    s), so Σyᵢxᵢ is Gaussian too.
    """
    dim = pool.shape[1]
    w = pool[generator.integers(len(pool), size=count)]
    s = (w**2).sum(1, keepdims=True) + noise_variance
    squares = s * generator.chisquare(n, (count, 1))
    z, queries = generator.standard_normal((2, count, dim))
    z -= w * (w * z).sum(1, keepdims=True) / (s + np.sqrt(noise_variance * s))
    features = np.hstack([w * squares / s + np.sqrt(squares) * z, squares / dim]) / n
    labels = (w * queries).sum(1) + math.sqrt(noise_variance) * generator.standard_normal(count)
    return queries, features, labels


def fit(queries: Array, features: Array, labels: Array) -> Array:
    """Find the least-squares Γ, through the smaller of the two Gram matrices."""
    design = (queries[:, :, None] * features[:, None]).reshape(len(labels), -1)
    wide = len(design) < design.shape[1]
    gram = design @ design.T if wide else design.T @ design
    gram[np.diag_indices_from(gram)] += _PENALTY * gram.diagonal().mean()
    solution = np.linalg.solve(gram, labels if wide else labels @ design)
    gamma = np.asarray(solution @ design if wide else solution)
    return gamma.reshape(queries.shape[1], -1)


def risk(gamma: Array, pool: Array | None, n: int, noise_variance: float) -> float:
    """Give the exact MSE of any Γ after n examples, on the pool's tasks or else Gaussian ones."""
    dim = len(gamma)
    if pool is None:
        ww, sw, mean_s = np.eye(dim), np.zeros((dim, 1)), dim + noise_variance
        mean_ss = mean_s**2 + 2 * dim
    else:
        s = (pool**2).sum(1, keepdims=True) + noise_variance
        ww, sw = pool.T @ pool / len(pool), pool.T @ s / len(pool)
        mean_s, mean_ss = s.mean(), (s**2).mean()
    # `with_task` is E[w fᵀ] and `second` is E[f fᵀ], for the task w and the features f.
    with_task = np.hstack([ww, sw / dim])
    last = (1 + 2 / n) / dim * np.vstack([sw, [[mean_ss / dim]]])
    second = np.block([[(1 + 1 / n) * ww + mean_s / n * np.eye(dim), last[:-1]], [last.T]])
    return float(mean_s + (gamma * (gamma @ second - 2 * with_task)).sum())
