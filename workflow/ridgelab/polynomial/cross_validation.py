"""Choose a polynomial's degree by cross-validation. `penalty` is the ridge penalty.

Complex numbers hold double-double values: the value is `real + imag` (see `kernels.py`).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab import checks
from ridgelab.polynomial.arguments import as_data
from ridgelab.polynomial.equations import normal_equations
from ridgelab.polynomial.least_squares import least_squares
from ridgelab.polynomial.terms import check_size, count_terms

_FOLDS = 5
_DEFAULT_MAX_DEGREE, _DEFAULT_MAX_TERMS = 10, 500


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The validation MSE of each degree, its standard error over folds, and the `chosen` degree."""

    degrees: list[int]
    mse: NDArray[np.float64]
    se: NDArray[np.float64]
    chosen: int


def cross_validate(
    x: ArrayLike,
    y: ArrayLike,
    degrees: Sequence[int] | None = None,
    *,
    penalty: float = 0.0,
    intercept: bool = True,
    seed: int = 0,
) -> CrossValidation:
    """Choose the lowest degree whose validation MSE is within a standard error of the best.

    By default the degrees go up to 10, while they have at most 500 terms and fewer terms than a
    fold has training rows. The folds depend on the seed and the data, not on the order of the rows.
    """
    data, penalty = as_data(x, y), checks.nonnegative("penalty", penalty)
    intercept = bool(intercept)
    # `data` is transposed: data[:-1] holds the variables, and data[-1] is y.
    variables, rows = len(data) - 1, data.shape[1]
    if rows < 3:
        raise ValueError(f"cross-validation needs at least 3 rows, not {rows}")
    folds = min(_FOLDS, rows)
    if degrees is None:
        most_terms = min(_DEFAULT_MAX_TERMS, rows - math.ceil(rows / folds) - 1)
        higher = [
            p for p in range(2, _DEFAULT_MAX_DEGREE + 1) if count_terms(variables, p) <= most_terms
        ]
        degrees = [*range(not intercept, 2), *higher]  # from 0, or from 1 if there is no intercept
    degrees = sorted({checks.whole("degree", degree, 0) for degree in degrees})
    if not degrees:
        raise ValueError("cross-validation needs at least one degree")
    for degree in degrees:
        check_size(variables, degree, intercept)

    data = data[:, np.lexsort(data)]  # sorted, so that the folds ignore the order of the rows
    fold_of = np.random.default_rng(seed).permutation(rows) % folds
    errors = np.empty((folds, len(degrees)))
    for fold in range(folds):
        train, held_out = (
            data.compress(mask, axis=1) for mask in (fold_of != fold, fold_of == fold)
        )
        with np.errstate(all="ignore"):
            equations = normal_equations(train, degrees[-1], intercept)
            for k, degree in enumerate(degrees):
                polynomial = least_squares(equations, degree, penalty).polynomial
                residuals = polynomial(held_out[:-1]) - held_out[-1]
                # real + imag adds the high and low halves of each double-double residual.
                errors[fold, k] = np.mean((residuals.real + residuals.imag) ** 2)
    if not np.isfinite(errors).all():
        raise ValueError("validation errors are beyond the range of float64: rescale the data")

    mse, se = errors.mean(axis=0), errors.std(axis=0, ddof=1) / math.sqrt(folds)
    # On data with no noise, higher degrees differ only in how they fit the rounding of y. So an
    # error of 4 units in the last place of the largest |y|, squared, also counts as a tie.
    rounding = (4 * np.spacing(np.abs(data[-1].real).max())) ** 2
    good = mse <= mse.min() + se[mse.argmin()] + rounding
    return CrossValidation(degrees, mse, se, degrees[good.argmax()])  # the first good degree
