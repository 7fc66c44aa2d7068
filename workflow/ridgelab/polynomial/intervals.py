"""Student's intervals around an unpenalised fit, at new points.

The fitted value at x has variance σ²·φ(x)ᵀ(ΦᵀΦ)⁻¹φ(x). That leverage is also Σ qₖ(x)², for
polynomials qₖ that are orthonormal on the data, and a sum of squares cannot cancel.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab.polynomial import kernels
from ridgelab.polynomial.arguments import as_variables
from ridgelab.polynomial.kernels import DoubleDouble, Floats
from ridgelab.polynomial.least_squares import OrthogonalBasis, Polynomial

if TYPE_CHECKING:
    from ridgelab.polynomial.fit import PolynomialFit

_BLOCK = 1024  # rows expanded at a time, so that the design matrix is never stored

# Each reason that an interval can be undefined, under the short name that tables and figures use.
REASONS = {
    "penalty": "a penalty biases the fit by an unknown amount",
    "too few rows": "the fit leaves no residual degrees of freedom to estimate the noise",
    "low rank": "the fit is rank deficient, and the data do not determine its value everywhere",
    "overflow": "the bounds are beyond the range of float64",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """Fitted values and their bounds, which are NaN where they are undefined."""

    fitted: Floats
    low: Floats
    high: Floats
    undefined: dict[str, NDArray[np.bool_]]  # the rows for each key of `REASONS` that applies


def predict_with_interval(
    fit: "PolynomialFit", x: ArrayLike, level: float = 0.95, kind: str = "prediction"
) -> Prediction:
    """As `PolynomialFit.interval`, but a row with no interval is marked, and is no error."""
    from scipy.special import stdtrit  # a fit that needs no interval does not wait for SciPy

    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
    if kind not in ("prediction", "confidence"):
        raise ValueError(f'kind must be "prediction" or "confidence", not {kind!r}')
    columns = as_variables(x, fit.names)
    fitted = fit._polynomial(columns).real.copy()
    if fit._orthogonal is None:
        low, high = np.full((2, len(fitted)), np.nan)
        reason = "penalty" if fit.penalty else "too few rows"
        return Prediction(fitted, low, high, {reason: np.ones(len(fitted), bool)})

    freedom = fit.rows - fit.rank
    sigma = fit.rmse * math.sqrt(fit.rows / freedom)
    quantile = -stdtrit(freedom, (1 - float(level)) / 2)
    with np.errstate(all="ignore"):
        spread, undetermined = _root_leverage(fit._polynomial, fit._orthogonal, columns)
        if kind == "prediction":
            spread = np.hypot(1, spread)
        half_width = quantile * sigma * spread
        low, high = fitted - half_width, fitted + half_width
    overflow = ~(undetermined | (np.isfinite(low) & np.isfinite(high)))
    low[undetermined | overflow] = high[undetermined | overflow] = np.nan
    undefined = {"low rank": undetermined, "overflow": overflow}
    return Prediction(fitted, low, high, {why: at for why, at in undefined.items() if at.any()})


def _root_leverage(
    polynomial: Polynomial, orthogonal: OrthogonalBasis, x: DoubleDouble
) -> tuple[Floats, NDArray[np.bool_]]:
    """The fitted value's standard error over σ at each x, and where that value is undetermined."""
    independent = orthogonal.norms > 0
    roots, undetermined = np.empty(x.shape[1]), np.empty(x.shape[1], bool)
    for start in range(0, x.shape[1], _BLOCK):
        rows = slice(start, start + _BLOCK)
        values = kernels.matmul(orthogonal.weights, polynomial.basis(x[:, rows])).real
        orthonormal = values[independent] / orthogonal.norms[independent, None]
        roots[rows] = np.hypot.reduce(orthonormal, axis=0, initial=0)
        # A polynomial that is 0 on the data could be added to the fit at any size, so the fit is
        # determined only where all of those are 0. Their rounding grows as a fit's noise does.
        allowed = np.outer(orthogonal.slack[~independent], 1 + roots[rows])
        undetermined[rows] = (np.abs(values[~independent]) > allowed).any(axis=0)
    return roots, undetermined
