"""Fit a user's table and predict its rows, for the `ridgelab` command and for the workflow."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.polynomial.cross_validation import CrossValidation
from ridgelab.polynomial.fit import (
    PolynomialFit,
    fit_polynomial,
    fitted_ranges,
    predict_with_interval,
)
from ridgelab.polynomial.intervals import REASONS
from ridgelab.user_table.cells import list_lines, warn
from ridgelab.user_table.read import UserTable, read_features

if TYPE_CHECKING:  # a fit with no plot does not wait for pandas to load
    import pandas as pd

_CURVE_POINTS = 200


def fit_table(table: UserTable, degree: int, penalty: float, intercept: bool) -> PolynomialFit:
    fit = fit_polynomial(
        table.x, table.y, degree, penalty=penalty, intercept=intercept, names=table.features
    )
    return replace(fit, origins=table.origins, date_formats=table.date_formats)


def feature_labels(table: UserTable) -> list[str]:
    """List the names of the features, adding "(days since ...)" to those that hold dates."""
    return [
        f"{name} (days since {table.origins[name]})" if name in table.origins else name
        for name in table.features
    ]


def prefix_clashes(results: Collection[str], names: Sequence[str], prefix: str) -> list[str]:
    """Put `prefix` before each of the user's `names` that is among `results`, until it is new."""
    taken, renamed = {*results, *names}, list(names)
    for k, name in enumerate(names):
        while name in results and renamed[k] in taken:
            renamed[k] = prefix + renamed[k]
    return renamed


def degree_rows(validation: CrossValidation, fits: Sequence[PolynomialFit]) -> "pd.DataFrame":
    """Tabulate each cross-validated degree. `fits` holds each degree's fit to the whole table."""
    import pandas as pd

    return pd.DataFrame(
        {
            "degree": validation.degrees,
            "rank": [fit.rank for fit in fits],
            "r2": [fit.r2 for fit in fits],
            "training_mse": [fit.rmse**2 for fit in fits],
            "validation_mse": validation.mse,
            "validation_mse_se": validation.se,
            "chosen": np.equal(validation.degrees, validation.chosen),
        }
    )


def fitted_rows(table: UserTable, fit: PolynomialFit) -> "pd.DataFrame":
    """Tabulate the features and the target beside the fit's values.

    The fit's columns are `fitted`, `residual`, the 95% prediction interval's `low` and `high`, the
    reason for `no_interval` where there is none, and `line`. With one feature, rows with no target
    follow, which trace the curve between the data. A user's column that has one of those names
    gets the prefix `feature_` or `target_`.
    """
    import pandas as pd

    x, y, lines = table.x, table.y, table.lines
    if len(table.features) == 1:
        least, greatest = x.min(), x.max()
        steps = np.linspace(0, float(greatest - least), _CURVE_POINTS)
        # Adding a float to an integer beyond 2^53 would round it.
        curve = [[least + (int(step) if isinstance(least, int) else step)] for step in steps]
        blank = np.full(_CURVE_POINTS, np.nan)
        x = np.vstack([x, np.array(curve, x.dtype)])
        y, lines = np.append(y, blank), np.append(lines, blank)
    prediction = predict_with_interval(fit, x)
    no_interval = np.full(len(x), None)
    for reason, rows in prediction.undefined.items():
        no_interval[rows] = reason
    results = {
        "fitted": prediction.fitted,
        "residual": np.subtract(y, prediction.fitted),
        "low": prediction.low,
        "high": prediction.high,
        "no_interval": no_interval,
        "line": lines,
    }
    names = [*feature_labels(table), table.target]
    features = prefix_clashes(results, names, "feature_")[:-1]
    target = prefix_clashes(results, [*features, table.target], "target_")[-1]
    given = dict(zip([*features, target], [*x.T, y], strict=True))
    return pd.DataFrame(given | results).infer_objects()


def predict_table(
    fit: PolynomialFit, file: Path, features: Sequence[str], level: float, **options: Any
) -> list[NDArray[np.float64 | np.object_]]:
    """Predict every row of a file, and warn of the predictions that are not to be trusted.

    The result is a column for each feature, then the fitted values and their two bounds. `features`
    names the file's column for each of `fit.names`. Dates are returned as they are written. What is
    missing or undefined is NaN.
    """
    in_file = dict(zip(fit.names, features, strict=True))
    origins = {in_file[name]: origin for name, origin in fit.origins.items()}
    formats = {in_file[name]: form for name, form in fit.date_formats.items()}
    rows = read_features(file, features, origins, formats, **options)
    is_missing = np.isnan(rows.x.astype(float))
    complete = ~is_missing.any(axis=1)
    x, lines = rows.x[complete], rows.lines[complete]
    prediction = predict_with_interval(fit, x, level)
    results = np.full((3, len(complete)), np.nan)
    results[:, complete] = prediction.fitted, prediction.low, prediction.high

    columns = []
    for k, (feature, (least, greatest)) in enumerate(
        zip(features, fitted_ranges(fit), strict=True)
    ):
        _warn_of_rows(rows.lines[is_missing[:, k]], "no prediction", f" with {feature!r} missing")
        unit = f" days since {origins[feature]}" if feature in origins else ""
        _warn_of_rows(
            lines[(x[:, k] < least) | (x[:, k] > greatest)],
            "extrapolating",
            f" with {feature!r} outside the fitted range, {least} to {greatest}{unit}",
        )
        column = rows.x[:, k]
        if feature in origins:
            column = np.where(is_missing[:, k], "", np.array(rows.text[k], object))
        columns.append(column)
    for reason, undefined in prediction.undefined.items():
        _warn_of_rows(lines[undefined], "no interval", f", since {REASONS[reason]}")
    return [*columns, *results]


def _warn_of_rows(lines: NDArray[np.int64], outcome: str, cause: str) -> None:
    if count := len(lines):
        warn(f"{outcome} for {count} row{'s' * (count > 1)}{cause}: {list_lines(lines)}")
