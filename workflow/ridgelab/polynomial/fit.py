"""Fit a polynomial in one or many variables by least squares."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab import checks
from ridgelab.polynomial.arguments import as_data, as_variables, variable_names
from ridgelab.polynomial.cross_validation import cross_validate
from ridgelab.polynomial.equations import normal_equations
from ridgelab.polynomial.intervals import REASONS, predict_with_interval
from ridgelab.polynomial.kernels import DoubleDouble
from ridgelab.polynomial.least_squares import (
    OrthogonalBasis,
    Polynomial,
    estimate_rounding_error,
    least_squares,
)
from ridgelab.polynomial.terms import check_size, list_terms, name_term

_MAX_TERMS_IN_WARNING = 20  # terms in a warning


class RankWarning(UserWarning):
    """The data do not determine every coefficient."""


@dataclass(frozen=True, eq=False)
class PolynomialFit:
    """A fitted polynomial. What is undefined is NaN.

    Attributes:
        names: the variables.
        terms: the monomials, such as `1`, `x1` and `x1^2*x2`, in scikit-learn's order.
        coefficients: one for each term.
        standard_errors: one for each term. NaN with a penalty, with as many independent terms as
            rows, and for terms that the data do not determine.
        rank: the number of linearly independent terms.
        r2: 1 − RSS / Σ(y − ȳ)², or 1 − RSS / Σy² without an intercept. NaN if y is constant.
        rmse: the root of the mean squared residual.
        degree, penalty, intercept: the model. With `degree="auto"`, the degree is the chosen one.
        rows: how many were fitted.
        origins: for each variable that `ridgelab fit` read as dates, the date that is day 0.
    """

    names: tuple[str, ...]
    terms: list[str]
    coefficients: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    rank: int
    r2: float
    rmse: float
    degree: int
    penalty: float
    intercept: bool
    rows: int
    origins: dict[str, str]
    _polynomial: Polynomial = field(repr=False)
    _orthogonal: OrthogonalBasis | None = field(repr=False)
    _extent: DoubleDouble = field(repr=False)  # each variable's least and greatest value

    def predict(self, x: ArrayLike) -> NDArray[np.float64]:
        """The polynomial's values, of shape (rows,), at x of shape (rows,) or (rows, variables).

        Accurate even where summing `coefficients` times powers of x is not. A DataFrame that has
        the columns `names` is read by name.
        """
        return self._polynomial(as_variables(x, self.names)).real.copy()

    def interval(
        self, x: ArrayLike, level: float = 0.95, kind: str = "prediction"
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The bounds (low, high) of Student's interval at each x, which is read as by `predict`.

        They assume that the model is right, and that the noise is independent and Gaussian with
        one variance.

        Args:
            level: the probability that an interval covers, between 0 and 1.
            kind: "prediction" to cover a new observation at x, or "confidence" to cover its mean.

        Raises:
            ValueError: with a penalty, with as many independent terms as rows, or at an x where
                the data of a rank-deficient fit do not determine its value.
        """
        prediction = predict_with_interval(self, x, level, kind)
        for reason, rows in prediction.undefined.items():
            where = "" if rows.all() else f" in {rows.sum()} row(s), first at index {rows.argmax()}"
            raise ValueError(f"the interval at x is undefined{where}: {REASONS[reason]}")
        return prediction.low, prediction.high

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON for `load_fit` and `ridgelab predict`. A failure leaves `path` as it was."""
        from ridgelab.polynomial.saved import save_fit  # which imports this module

        save_fit(self, path)


def fit_polynomial(
    x: ArrayLike,
    y: ArrayLike,
    degree: int | Literal["auto"],
    *,
    penalty: float = 0.0,
    intercept: bool = True,
    names: Sequence[str] | None = None,
) -> PolynomialFit:
    """Minimise ‖y − p(x)‖² + penalty·‖coefficients‖² over polynomials p up to a total degree.

    The model is scikit-learn's `PolynomialFeatures` with `LinearRegression` or `Ridge`.

    Args:
        x: shape (rows,) or (rows, variables), finite. Integers beyond 2^53 keep their digits.
        y: shape (rows,) or (rows, 1), finite.
        degree: the highest total degree, or "auto" to choose it by cross-validation, as
            `ridgelab fit` does. At most 2,000 terms are allowed.
        penalty: on the raw coefficients, other than the intercept.
        intercept: whether there is a constant term.
        names: of the variables. By default a DataFrame's columns, else x, or x1, x2, …

    Warns:
        RankWarning: if there is no penalty and, to about 11 digits, some terms are combinations of
            earlier ones. Those are left out, which leaves the fitted values as they are.
            With a penalty, only if such terms may leave the fitted values fewer than 9 digits.
    """
    if isinstance(degree, str):
        if degree != "auto":
            raise ValueError(f'degree must be a whole number or "auto", not {degree!r}')
        degree = cross_validate(x, y, penalty=penalty, intercept=intercept).chosen
    degree, intercept = checks.whole("degree", degree, 0), bool(intercept)
    penalty = checks.nonnegative("penalty", penalty)
    data = as_data(x, y)
    names = variable_names(x, len(data) - 1, names)
    check_size(len(names), degree, intercept)
    terms = [name_term(term, names) for term in list_terms(len(names), degree)[not intercept :]]
    with np.errstate(all="ignore"):
        equations = normal_equations(data, degree, intercept)
        solution = least_squares(equations, degree, penalty)
        may_cancel = penalty > 0 and solution.rank < len(terms)
        rounding_error = (
            estimate_rounding_error(data, equations, degree, penalty, solution)
            if may_cancel
            else 0.0
        )
    if not np.isfinite(solution.coefficients).all():
        raise ValueError(
            f"the coefficients at degree {degree} are beyond the range of float64: "
            "lower the degree, or shift and rescale the data"
        )
    if solution.undetermined.any():
        involved = [terms[k] for k in np.flatnonzero(solution.undetermined)]
        unnamed = len(involved) - _MAX_TERMS_IN_WARNING
        more = f" and {unnamed} more" if unnamed > 0 else ""
        warnings.warn(
            f"rank {solution.rank} for {len(terms)} terms: the data do not determine the "
            f"coefficients of {', '.join(involved[:_MAX_TERMS_IN_WARNING])}{more}. "
            "Terms that, to about 11 digits, are combinations of earlier ones were left out",
            RankWarning,
            stacklevel=2,
        )
    least, greatest = equations.extent[-1].real.tolist()
    if rounding_error > 1e-9 * (greatest - least) + 1e-14 * max(-least, greatest):
        warnings.warn(
            f"rank {solution.rank} for {len(terms)} terms: with a penalty and x this far from 0, "
            f"the fitted values may be off by {rounding_error:.1g}. Drop a variable that the "
            "others determine, lower the degree, or shift x nearer to 0",
            RankWarning,
            stacklevel=2,
        )
    return PolynomialFit(
        names=names,
        terms=terms,
        coefficients=solution.coefficients,
        standard_errors=solution.standard_errors,
        rank=solution.rank,
        r2=solution.r2,
        rmse=solution.rmse,
        degree=degree,
        penalty=penalty,
        intercept=intercept,
        rows=equations.rows,
        origins={},
        _polynomial=solution.polynomial,
        _orthogonal=solution.orthogonal,
        _extent=equations.extent[:-1],
    )


def error_of_rounding(fit: PolynomialFit) -> float:
    """The most by which rounding its raw coefficients to float64 moves the fit, within the data."""
    largest = np.abs(fit._extent.real).max(axis=1)
    terms = list_terms(len(fit.names), fit.degree)[not fit.intercept :]
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = [largest[list(term)].prod() for term in terms]
        return float(2.0**-53 * np.abs(fit.coefficients) @ sizes)


def fitted_ranges(fit: PolynomialFit) -> list[list[float]]:
    """Each variable's least and greatest value in the data, with every digit of an integer."""
    return [
        [int(end.real) + int(end.imag) if end.real.is_integer() else end.real for end in ends]
        for ends in fit._extent.tolist()
    ]
