"""From the conditions' rows to the study's tables: a function for the tables of each figure."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from ridgelab.studies import claims
from ridgelab.studies.claims import STANDARD_ERRORS, Claim
from ridgelab.studies.solvers.costs import is_iterative, operations, terms
from ridgelab.studies.solvers.fastest import fastest

Fit = Mapping[str, float]  # the config's `solvers.fit`
_NO_TIMINGS = (
    "solver stage variable n d k seconds q1 q3 repeats device threads hardware"  # their columns
)


def of_sweeps(sweeps: list[pd.DataFrame], fit: Fit) -> dict[str, pd.DataFrame]:
    rows = pd.concat(sweeps or [pd.DataFrame(columns=_NO_TIMINGS.split())], ignore_index=True)
    timings, exponents = fit_exponents(rows, fit)
    timings = with_rates(timings).astype({"n": "Int64", "k": "Int64"})
    return {"timings": timings, "exponents": exponents}


def of_convergence(curves: list[pd.DataFrame], times: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"convergence": pd.concat(curves, ignore_index=True), "convergence_time": times}


def of_race(race: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"race": race.astype({"steps": "Int64"}), "fastest": fastest(race)}


# The rate of work in each timed call, and time ∝ size^exponent, fitted to each sweep.
#
# Time is operations over rate, so an exponent misses theory's by the log-log slope of the rate.

SERIES = ["solver", "stage", "variable", "device"]
LEAST_POINTS = 3  # two would leave no residual to give an interval
CONFIDENCE = 0.95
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


# The study's claims, from its tables.

ROUNDING = 1e-9  # of the first excess cost
# A stage has one term, and so one exponent at every size. A whole call has several.
CLAIMED = {
    ("cholesky", "gram"): "building A",
    ("cholesky", "factor"): "Cholesky's factorisation",
    ("gd", "iterate"): "gradient descent's loop",
    ("sgd", "iterate"): "SGD's loop",
}


def check(
    exponents: pd.DataFrame, curves: pd.DataFrame, unbiased: pd.DataFrame, fit: Fit
) -> pd.DataFrame:
    return claims.table([*complexity(exponents, fit), *descent(curves), *unbiasedness(unbiased)])


def complexity(exponents: pd.DataFrame, fit: Fit) -> Iterator[Claim]:
    for row in exponents.dropna().to_dict("records"):
        solver, stage, variable = row["solver"], row["stage"], row["variable"]
        if (solver, stage) not in CLAIMED:
            continue
        yield _near(
            f"{solver}_{stage}_{variable}",
            "timing",
            f"The exponent of {variable} in the time of {CLAIMED[solver, stage]}",
            row["theory"],
            row["measured"],
            fit["cubic_tolerance" if row["theory"] == 3 else "tolerance"],
        )


def descent(curves: pd.DataFrame) -> Iterator[Claim]:
    gd = curves[curves["solver"] == "gd"]
    yield _near(
        "gd_closed_form",
        "exact",
        "Gradient descent's excess cost follows its closed form: the largest gap, as a share of "
        "the first excess",
        0,
        ((gd["excess"] - gd["theory"]).abs() / gd["initial"]).max().round(12),
        ROUNDING,
    )
    yield _near(
        "gd_rate",
        "exact",
        "Gradient descent converges at least at its theoretical rate: the most by which it is "
        "above that bound, as a share of the first excess",
        0,
        ((gd["excess"] - gd["bound"]).clip(lower=0) / gd["initial"]).max().round(12),
        ROUNDING,
    )


def unbiasedness(table: pd.DataFrame) -> Iterator[Claim]:
    last = table.iloc[-1]  # a bias would show first where the noise is least
    yield _near(
        "sgd_unbiased",
        "statistical",
        f"The SGD gradient is unbiased: the error of a mean of {int(last['samples']):,} samples, "
        "over what their variance alone explains",
        1,
        last["error"] / last["theory"],
        STANDARD_ERRORS * last["error_se"] / last["theory"],
    )
    if len(table) > 1:
        x = np.log(table["samples"])
        weights = (x - x.mean()) / (len(x) * x.var(ddof=0))  # the slope is linear in log error
        yield _near(
            "sgd_gradient_rate",
            "statistical",
            "The exponent of m in the error of a mean of m sampled gradients",
            -0.5,
            weights @ np.log(table["error"]),
            STANDARD_ERRORS * float(np.linalg.norm(weights * table["error_se"] / table["error"])),
        )


def _near(
    name: str,
    kind: Literal["exact", "statistical", "timing"],
    text: str,
    expected: float,
    measured: float,
    tolerance: float,
) -> Claim:
    return Claim(name, kind, f"{text}.", expected, measured, tolerance)
