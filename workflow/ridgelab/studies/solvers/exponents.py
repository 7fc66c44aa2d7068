"""The rate of work in each timed call, and time ∝ size^exponent, fitted to each sweep.

Time is operations over rate, so an exponent misses theory's by the log-log slope of the rate.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from ridgelab.studies.solvers.costs import is_iterative, operations, terms

SERIES = ["solver", "stage", "variable", "device"]
LEAST_POINTS = 3  # two would leave no residual to give an interval
CONFIDENCE = 0.95
Fit = Mapping[str, float]  # the config's `solvers.fit`
_FOUND = ["measured", "low", "high", "theory", "points", "smallest", "largest", "rate_change"]


def with_rates(timings: pd.DataFrame) -> pd.DataFrame:
    """`timings` with the operations that theory counts in each call, and how many a second."""
    cases = timings[["solver", "stage", "n", "d", "k"]].fillna(1).itertuples(index=False)
    counts = [operations(solver, stage, *map(float, sizes)) for solver, stage, *sizes in cases]
    rates = [float(f"{rate:.4g}") for rate in np.divide(counts, timings["seconds"])]
    return timings.assign(operations=np.round(counts), operations_per_second=rates)


def fit_exponents(timings: pd.DataFrame, rule: Fit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`timings` with a `fitted` column, and the exponents."""
    fitted = pd.Series(False, index=timings.index)
    rows = []
    for key, series in timings.groupby(SERIES, sort=False):
        names = dict(zip(SERIES, map(str, key), strict=True))
        solver, stage, variable, _ = names.values()
        theory, usable = _points_to_fit(series, solver, stage, variable, rule)
        points = series[usable]
        row: dict[str, object] = {**names, "theory": theory, "points": len(points)}
        if len(points) >= LEAST_POINTS:
            fitted[points.index] = True
            slope, margin = _slope(points[variable], points["seconds"])
            smallest, largest = points[variable].min(), points[variable].max()
            row |= {"measured": slope, "low": slope - margin, "high": slope + margin}
            row |= {"smallest": smallest, "largest": largest}
            row["rate_change"] = (largest / smallest) ** (theory - slope)
        rows.append(row)
    exponents = pd.DataFrame(rows, columns=SERIES + _FOUND).round(3)
    return timings.assign(fitted=fitted), exponents.astype(
        {"smallest": "Int64", "largest": "Int64"}
    )


def _points_to_fit(
    series: pd.DataFrame, solver: str, stage: str, variable: str, rule: Fit
) -> tuple[int, np.ndarray]:
    """The power of the term that leads at the largest size, and the points to fit it to.

    Only sizes go into this, never times: points chosen for a level rate could not miss.
    """
    n, d, k = series[["n", "d", "k"]].astype(float).fillna(1).to_numpy().T
    by_power: dict[int, np.ndarray] = {}
    for term in terms(solver, stage):
        power = getattr(term, variable)
        by_power[power] = by_power.get(power, np.zeros(len(series))) + term.at(n, d, k)
    largest = int(series[variable].argmax())
    theory = max(by_power, key=lambda power: by_power[power][largest])
    leads = by_power[theory] >= rule["min_share"] * sum(by_power.values())
    if is_iterative(solver):
        # These loops are limited by memory, whose speed is steady only once X has left the cache.
        large = 8e-6 * n * d >= rule["min_megabytes"]
    else:
        # BLAS nears its full speed only on large blocks.
        large = d >= rule["min_d_factor" if stage == "factor" else "min_d_product"]
    # Every fixed cost fades as the size grows, so the rate is most nearly level at the top.
    sizes = series[variable].to_numpy(float)
    start = min(sizes.max() / rule["span"], np.sort(sizes)[-LEAST_POINTS:].min())
    return theory, leads & large & (sizes >= start)


def _slope(sizes: pd.Series, seconds: pd.Series) -> tuple[float, float]:
    """The least-squares slope in log-log, and half its t interval. Noise and bends widen it."""
    x, y = (np.log(values.to_numpy(float)) for values in (sizes, seconds))
    x, y = x - x.mean(), y - y.mean()
    slope, freedom = x @ y / (x @ x), len(x) - 2
    error = np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x))
    return slope, error * special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
