"""Fit a user's table and predict its rows, for the `ridgelab` command and for the workflow."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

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
    return replace(fit, origins=table.origins)


def feature_labels(table: UserTable) -> list[str]:
    """List the names of the features, adding "(days since ...)" to those that hold dates."""
    return [
        f"{name} (days since {table.origins[name]})" if name in table.origins else name
        for name in table.features
    ]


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
    """Tabulate the features and the target, under their own names, beside the fit's values.

    The fit's columns are `fitted`, `residual`, the 95% prediction interval's `low` and `high`, the
    reason for `no_interval` where there is none, and `line`. With one feature, rows with no target
    follow, which trace the curve between the data.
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
    columns = [
        *zip(feature_labels(table), x.T, strict=True),
        (table.target, y),
        ("fitted", prediction.fitted),
        ("residual", np.subtract(y, prediction.fitted)),
        ("low", prediction.low),
        ("high", prediction.high),
        ("no_interval", no_interval),
        ("line", lines),
    ]
    # A user's column may have one of those names too, so they cannot be the keys of a dict.
    series = [pd.Series(values, name=name) for name, values in columns]
    return pd.concat(series, axis=1).infer_objects()


def predict_table(
    fit: PolynomialFit,
    file: Path,
    features: Sequence[str],
    level: float,
    *,
    decimal: str | None,
    missing: Sequence[str],
    header: bool,
) -> list[NDArray[np.float64 | np.object_]]:
    """Predict every row of a file, and warn of the predictions that are not to be trusted.

    The result is a column for each feature, then the fitted values and their two bounds. `features`
    names the file's column for each of `fit.names`. Dates are returned as they are written. What is
    missing or undefined is NaN.
    """
    origins = {
        feature: fit.origins[name]
        for feature, name in zip(features, fit.names, strict=True)
        if name in fit.origins
    }
    rows = read_features(file, features, decimal, missing=missing, header=header, origins=origins)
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
