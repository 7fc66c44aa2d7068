"""Fit a polynomial in one or many variables by least squares."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab import checks
from ridgelab.polynomial.arguments import as_columns, as_data, variable_names
from ridgelab.polynomial.equations import normal_equations
from ridgelab.polynomial.least_squares import Polynomial, estimate_rounding_error, least_squares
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
    """

    names: tuple[str, ...]
    terms: list[str]
    coefficients: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    rank: int
    r2: float
    rmse: float
    _polynomial: Polynomial = field(repr=False)

    def predict(self, x: ArrayLike) -> NDArray[np.float64]:
        """The polynomial's values, of shape (rows,), at x of shape (rows,) or (rows, variables).

        Accurate even where summing `coefficients` times powers of x is not. A DataFrame that has
        the columns `names` is read by name.
        """
        columns = np.ascontiguousarray(
            as_columns(_columns_by_name(x, self.names), "x"), np.complex128
        )
        if len(columns) != len(self.names):
            raise ValueError(
                f"x must have shape (rows, {len(self.names)}), as in the fit, not {np.shape(x)}"
            )
        return self._polynomial(columns).real.copy()


def fit_polynomial(
    x: ArrayLike,
    y: ArrayLike,
    degree: int,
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
        degree: the highest total degree. At most 2,000 terms are allowed.
        penalty: on the raw coefficients, other than the intercept.
        intercept: whether there is a constant term.
        names: of the variables. By default a DataFrame's columns, else x, or x1, x2, …

    Warns:
        RankWarning: if there is no penalty and, to about 11 digits, some terms are combinations of
            earlier ones. Those are left out, which leaves the fitted values as they are.
            With a penalty, only if such terms may leave the fitted values fewer than 9 digits.
    """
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
    if rounding_error > 1e-9 * np.ptp(data[-1].real) + 1e-14 * np.abs(data[-1].real).max():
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
        _polynomial=solution.polynomial,
    )


def _columns_by_name(x: Any, names: tuple[str, ...]) -> Any:
    return x[list(names)] if set(names) <= set(getattr(x, "columns", ())) else x
