"""Predict the rows of a user's table from a fit, and warn of those that are not to be trusted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.polynomial.fit import PolynomialFit, fitted_ranges
from ridgelab.polynomial.intervals import REASONS, predict_with_interval
from ridgelab.user_table.messages import list_lines, warn
from ridgelab.user_table.read import read_features


def predict_table(
    fit: PolynomialFit, file: Path, features: Sequence[str], level: float, **reading: Any
) -> list[NDArray[Any]]:
    """A column for each feature, then the fitted values and their bounds, for every row.

    `features` names the file's column for each of `fit.names`. Dates are returned as they are
    written. What is missing or undefined is NaN.
    """
    origins = {
        feature: fit.origins[name]
        for feature, name in zip(features, fit.names, strict=True)
        if name in fit.origins
    }
    rows = read_features(file, features, origins=origins, **reading)
    missing = np.isnan(rows.x.astype(float))
    complete = ~missing.any(axis=1)
    x, lines = rows.x[complete], rows.lines[complete]
    prediction = predict_with_interval(fit, x, level)
    results = np.full((3, len(complete)), np.nan)
    results[:, complete] = prediction.fitted, prediction.low, prediction.high

    columns = []
    for k, (feature, (least, greatest)) in enumerate(
        zip(features, fitted_ranges(fit), strict=True)
    ):
        _warn(rows.lines[missing[:, k]], "no prediction", f" with {feature!r} missing")
        unit = f" days since {origins[feature]}" if feature in origins else ""
        _warn(
            lines[(x[:, k] < least) | (x[:, k] > greatest)],
            "extrapolating",
            f" with {feature!r} outside the fitted range, {least} to {greatest}{unit}",
        )
        column = rows.x[:, k]
        if feature in origins:
            column = np.where(missing[:, k], "", np.array(rows.text[k], object))
        columns.append(column)
    for reason, undefined in prediction.undefined.items():
        _warn(lines[undefined], "no interval", f", since {REASONS[reason]}")
    return [*columns, *results]


def _warn(lines: NDArray[np.int64], outcome: str, cause: str) -> None:
    if count := len(lines):
        warn(f"{outcome} for {count} row{'s' * (count > 1)}{cause}: {list_lines(lines)}")
