"""Mark the errors of least squares that have no mean or no variance."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ridgelab.icl.distributions.registry import DISTRIBUTIONS, rank_of_x
from ridgelab.icl.sampling import Sampler

# Least squares predicts 0 for the first of these queries, and a fitted value for the second.
_BOUNDED = ("orthogonal_query", "repeated_query")


def mark(rows: pd.DataFrame, least_squares: Collection[str], sampler: Sampler) -> None:
    """Change the scorer's `rows` of one distribution in place, for the estimators named.

    Unless the labels are exactly linear, the error has no mean where the number of examples is
    within 1 of x's rank, and no variance within 3. Those are the limits of the inverse Wishart's
    moments. A sample's mean there is a finite number that estimates nothing.
    """
    family, options = sampler.distribution.family, sampler.distribution.options
    if family is None or family in _BOUNDED:
        return
    noisy = max(options.get("variances", [sampler.noise_variance])) > 0
    if DISTRIBUTIONS[family].linear and not noisy:
        return
    # With no example the prediction is 0. With one, a noiseless label may shrink as x does.
    chosen = rows.estimator.isin(least_squares)
    at_k = (rows.K - 1 - rank_of_x(options, sampler.dim)).abs().where(rows.K > (1 if noisy else 2))
    distance = at_k.where(chosen)
    means = ["mse", "excess", "delta_ridge_at_k", "delta_dmmse_at_k"]
    rows.loc[distance <= 1, means] += np.inf  # NaN stays NaN
    rows.loc[distance <= 3, ["se", "excess_se"]] = np.nan
    averages = [column for column in rows if f"{column}_se" in rows and column != "excess"]
    if (distance <= 1).any():
        rows.loc[chosen, averages] = rows.loc[chosen, averages].abs() + np.inf
        rows.loc[chosen, ["excess_less_delta", "delta_difference"]] = np.nan
        if "ridge" in least_squares:  # at σ² = 0, so every other estimator is infinitely far off
            rows["delta_ridge"], rows["delta_ridge_se"] = np.where(chosen, 0, np.inf), np.nan
            rows.loc[at_k <= 1, "delta_ridge_at_k"] = rows.delta_ridge
    if (distance <= 3).any():
        rows.loc[chosen, [f"{column}_se" for column in averages]] = np.nan
