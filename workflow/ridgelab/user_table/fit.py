"""Fit a user's table and lay the result out as rows, for `ridgelab fit` and for the workflow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ridgelab.polynomial.cross_validation import CrossValidation
from ridgelab.polynomial.fit import PolynomialFit, fit_polynomial
from ridgelab.user_table.read import UserTable

if TYPE_CHECKING:  # a fit with no plot does not wait for pandas to load
    import pandas as pd

_CURVE_POINTS = 200


def fit_table(table: UserTable, degree: int, penalty: float, intercept: bool) -> PolynomialFit:
    return fit_polynomial(
        table.x, table.y, degree, penalty=penalty, intercept=intercept, names=table.features
    )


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
    """The features and the target, under their own names, then `fitted`, `residual` and `line`.

    With one feature, rows with no target follow, which trace the curve between the data.
    """
    import pandas as pd

    fitted = fit.predict(table.x)
    rows = np.column_stack([table.x, table.y, fitted, table.y - fitted, table.lines])
    if len(table.features) == 1:
        curve = np.full((_CURVE_POINTS, rows.shape[1]), np.nan, rows.dtype)
        low, high = table.x.min(), table.x.max()
        steps = np.linspace(0, float(high - low), _CURVE_POINTS)
        # Adding a float to an integer beyond 2^53 would round it.
        curve[:, 0] = [low + (int(step) if isinstance(low, int) else step) for step in steps]
        curve[:, 2] = fit.predict(curve[:, 0])
        rows = np.vstack([rows, curve])
    columns = [*table.features, table.target, "fitted", "residual", "line"]
    return pd.DataFrame(rows, columns=columns).infer_objects()
