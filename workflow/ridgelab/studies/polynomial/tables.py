"""Users' tables in the workflow, through the same code as `ridgelab fit`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ridgelab.polynomial.cross_validation import cross_validate
from ridgelab.user_table.fit import degree_rows, fit_table, fitted_rows
from ridgelab.user_table.read import read_table


def fit_degrees(
    source: Mapping[str, Any],
    degrees: Sequence[int] | None,
    penalty: float,
    intercept: bool,
    seed: int,
) -> pd.DataFrame:
    """A row for each degree and term. `source` holds the arguments of `read_table`."""
    table = read_table(**source)
    validation = cross_validate(
        table.x, table.y, degrees, penalty=penalty, intercept=intercept, seed=seed
    )
    fits = [fit_table(table, degree, penalty, intercept) for degree in validation.degrees]
    terms = pd.DataFrame(
        [
            (degree, *row)
            for degree, fit in zip(validation.degrees, fits, strict=True)
            for row in zip(fit.terms, fit.coefficients, fit.standard_errors, strict=True)
        ],
        columns=["degree", "term", "coefficient", "standard_error"],
    )
    features = [
        f"{name} (days since {table.origins[name]})" if name in table.origins else name
        for name in table.features
    ]
    return terms.merge(degree_rows(validation, fits)).assign(
        model=f"{table.target} on {', '.join(features)}",
        penalty=penalty,
        rows=len(table.y),
        dropped_rows=table.dropped_rows,
    )


def predict_rows(
    source: Mapping[str, Any], fits: pd.DataFrame, penalty: float, intercept: bool
) -> pd.DataFrame:
    """The fitted values at the degree that `fit_degrees` chose."""
    degree = fits["degree"][fits["chosen"]].iloc[0]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # `fit_degrees` gave them
        table = read_table(**source)
        return fitted_rows(table, fit_table(table, degree, penalty, intercept))
