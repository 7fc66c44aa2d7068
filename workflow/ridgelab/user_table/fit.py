"""Fit a user's table and lay the result out as rows, for `ridgelab fit` and for the workflow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ridgelab.polynomial.cross_validation import CrossValidation
from ridgelab.polynomial.fit import PolynomialFit, fit_polynomial
from ridgelab.polynomial.intervals import predict_with_interval
from ridgelab.user_table.read import UserTable

if TYPE_CHECKING:  # a fit with no plot does not wait for pandas to load
    import pandas as pd

_CURVE_POINTS = 200


def fit_table(table: UserTable, degree: int, penalty: float, intercept: bool) -> PolynomialFit:
    fit = fit_polynomial(
        table.x, table.y, degree, penalty=penalty, intercept=intercept, names=table.features
    )
    return replace(fit, origins=table.origins)


def degree_rows(validation: CrossValidation, fits: Sequence[PolynomialFit]) -> "pd.DataFrame":
    """A row for each degree of `validation`, whose fits to the whole table are `fits`."""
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
    """The features and the target, under their own names, then the columns of the fit.

    Those are `fitted`, `residual`, the 95% prediction interval's `low` and `high`, the reason for
    `no_interval` where there is none, and `line`. With one feature, rows with no target follow,
    which trace the curve between the data.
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
        *(
            (f"{name} (days since {fit.origins[name]})" if name in fit.origins else name, values)
            for name, values in zip(table.features, x.T, strict=True)
        ),
        (table.target, y),
        ("fitted", prediction.fitted),
        ("residual", y - prediction.fitted),
        ("low", prediction.low),
        ("high", prediction.high),
        ("no_interval", no_interval),
        ("line", lines),
    ]
    # A user's column may have one of those names too, so they cannot be the keys of a dict.
    series = [pd.Series(values, name=name) for name, values in columns]
    return pd.concat(series, axis=1).infer_objects()
