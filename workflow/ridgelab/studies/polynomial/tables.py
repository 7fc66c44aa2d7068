"""Fit users' tables in the workflow, through the same code as `ridgelab fit`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import pandas as pd

from ridgelab.polynomial.cross_validation import cross_validate
from ridgelab.user_table.fit import degree_rows, feature_labels, fit_table, fitted_rows
from ridgelab.user_table.read import read_table


class Source(TypedDict):
    """The arguments of `read_table`."""

    file: Path
    target: str
    features: Sequence[str] | None
    decimal: str | None
    missing: Sequence[str]
    header: bool
    encoding: str | None
    date_format: str | None


def fit_degrees(
    source: Source,
    degrees: Sequence[int] | None,
    penalty: float,
    intercept: bool,
    seed: int,
) -> pd.DataFrame:
    """Fit and cross-validate each degree, and give a row for each degree and term."""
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
    return terms.merge(degree_rows(validation, fits)).assign(
        model=f"{table.target} on {', '.join(feature_labels(table))}",
        penalty=penalty,
        rows=len(table.y),
        dropped_rows=table.dropped_rows,
    )


def predict_rows(
    source: Source, fits: pd.DataFrame, penalty: float, intercept: bool
) -> pd.DataFrame:
    """Tabulate the fitted values at the degree that `fit_degrees` chose."""
    degree = fits["degree"][fits["chosen"]].iloc[0]
    # `fit_degrees` has already given the warnings about this table.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        table = read_table(**source)
        return fitted_rows(table, fit_table(table, degree, penalty, intercept))
