"""Fit time ∝ size^exponent to the points of each sweep that the config's rule admits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from ridgelab.studies.solvers.costs import is_iterative, terms

SERIES = ["solver", "stage", "variable", "device"]
LEAST_POINTS = 3  # two would leave no residual to give an interval
CONFIDENCE = 0.95
Fit = Mapping[str, float]  # the config's `solvers.fit`


def fit_exponents(timings: pd.DataFrame, rule: Fit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`timings` with a `fitted` column, and the exponents."""
    fitted = pd.Series(False, index=timings.index)
    rows = []
    for key, series in timings.groupby(SERIES, sort=False):
        names = dict(zip(SERIES, map(str, key), strict=True))
        solver, stage, variable, _ = names.values()
        theory, usable = _points_to_fit(series, solver, stage, variable, rule)
        points = series[usable]
        slope = margin = np.nan
        if len(points) >= LEAST_POINTS:
            fitted[points.index] = True
            slope, margin = _slope(points[variable], points["seconds"])
        interval = {"measured": slope, "low": slope - margin, "high": slope + margin}
        rows.append({**names, **interval, "theory": theory, "points": len(points)})
    return timings.assign(fitted=fitted), pd.DataFrame(rows).round(3)


def _points_to_fit(
    series: pd.DataFrame, solver: str, stage: str, variable: str, rule: Fit
) -> tuple[int, np.ndarray]:
    """The power of the term that leads at the largest size, and the points at which it does.

    Only sizes go into this, never times.
    """
    n, d, k = series[["n", "d", "k"]].astype(float).fillna(1).to_numpy().T
    by_power: dict[int, np.ndarray] = {}
    for term in terms(solver, stage):
        power = getattr(term, variable)
        by_power[power] = by_power.get(power, np.zeros(len(series))) + term.at(n, d, k)
    largest = int(series[variable].argmax())
    theory = max(by_power, key=lambda power: by_power[power][largest])
    leads = by_power[theory] >= rule["min_share"] * sum(by_power.values())
    # These loops are limited by memory, whose speed is steady only once X has left the cache.
    if is_iterative(solver):
        return theory, leads & (8e-6 * n * d >= rule["min_megabytes"])
    # BLAS nears its full speed only on large blocks.
    return theory, leads & (d >= rule["min_d_factor" if stage == "factor" else "min_d_product"])


def _slope(sizes: pd.Series, seconds: pd.Series) -> tuple[float, float]:
    """The least-squares slope in log-log, and half its t interval. Noise and bends widen it."""
    x, y = (np.log(values.to_numpy(float)) for values in (sizes, seconds))
    x, y = x - x.mean(), y - y.mean()
    slope, freedom = x @ y / (x @ x), len(x) - 2
    error = np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x))
    return slope, error * special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
