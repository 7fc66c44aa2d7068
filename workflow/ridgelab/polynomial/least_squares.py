"""Solve the normal equations of the Newton basis in double-double arithmetic.

Normal equations square the condition number. The basis keeps it small and the arithmetic has 31
digits, so the weights have digits to spare for their conversion to raw monomials, which cancels.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ridgelab.polynomial import kernels
from ridgelab.polynomial.basis import STEP, Steps, in_monomials, newton_basis, through_origin
from ridgelab.polynomial.kernels import Wide

# A column this close to the span of the others, relative to its length, counts as dependent. Any
# closer, and the squared condition number would leave the fitted values fewer than 9 digits.
_DEPENDENT = 1e-11
# The most that is put down to the rounding of the data, however far they lie from the origin.
_NEGLIGIBLE = 1e-7
_ROUNDING = 1e-30  # of the arithmetic


@dataclass(frozen=True)
class Solution:
    """`steps` and `weights` evaluate the polynomial. The other arrays have an entry a term."""

    steps: Steps
    weights: Wide
    coefficients: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    undetermined: NDArray[np.bool_]
    rank: int
    r2: float
    rmse: float


def least_squares(data: Wide, degree: int, penalty: float, intercept: bool) -> Solution:
    """Fit the last row of `data` by a polynomial in the other rows."""
    x, y = data[:-1], data[-1]
    basis = newton_basis(x, degree)
    to_raw = in_monomials(basis, len(x), degree)

    # y, shifted and scaled like a variable, is one more column. Its regression on the others is
    # the fit, and its pivot is the length of the residual.
    shift = y[0] if intercept else 0j
    scale = math.ldexp(1.0, -max(math.frexp(np.abs(y.real).max())[1], -1000))
    gram = kernels.gram(data, np.append(basis, np.array((0, len(x), shift, scale), STEP)))
    lengths = np.sqrt(gram.diagonal().real)
    if not intercept:
        mix = through_origin(to_raw[0], lengths[:-1])
        to_raw = kernels.matmul(mix, to_raw[1:].T).T
        with_y = np.pad(mix, (0, 1))
        with_y[-1, -1] = 1
        gram = kernels.matmul(with_y, kernels.matmul(with_y, gram).T)
        lengths = np.abs(with_y.real) @ lengths
    upper, regressions = kernels.cholesky(gram, np.append(lengths[:-1] * _noise(x), 0))
    pivots, projection = upper.diagonal().real[:-1], upper[:-1, -1].real
    kept, residual = pivots > 0, upper[-1, -1].real ** 2
    rank, total = int(kept.sum()), residual + np.sum(projection[intercept:] ** 2)

    errors, undetermined = np.full(len(kept), np.nan), np.zeros(len(kept), bool)
    if penalty > 0:
        weights, raw, excess = _penalised(upper[:-1][kept], to_raw, penalty, intercept)
        residual += excess
    else:
        weights = regressions[-1, :-1].copy()
        weights[np.abs(weights.real) * lengths[:-1] < _ROUNDING * lengths[-1]] = 0
        raw = kernels.matmul(to_raw, weights)
        # Each column less its regression on those before it: orthogonal to them, or else zero.
        remainders = np.eye(len(kept)) - regressions[:-1, :-1]
        if rank < len(kept):
            undetermined = _involved(remainders[~kept].real, lengths[:-1], to_raw.real)
        if 0 < rank < len(y):
            spread = kernels.matmul(to_raw, remainders[kept].T).real / pivots[kept]
            sigma = math.sqrt(residual / (len(y) - rank)) / scale
            errors = sigma * np.hypot.reduce(spread, axis=1, initial=0)
            errors[undetermined] = np.nan

    weights, raw = weights / scale, raw / scale
    if intercept:
        weights[0], raw[0] = kernels.add(weights[0], shift), kernels.add(raw[0], shift)
    # What is left of a complete cancellation is rounding: y = x² has an intercept of exactly 0.
    cancelled = np.abs(raw.real) < _ROUNDING * (np.abs(to_raw.real) @ np.abs(weights.real))
    return Solution(
        steps=basis,
        weights=weights if intercept else kernels.matmul(mix.T, weights),
        coefficients=np.where(cancelled & (penalty == 0), 0.0, raw.real),
        standard_errors=errors,
        undetermined=undetermined,
        rank=rank,
        r2=float(1 - residual / total) if np.any(y != y[0]) else math.nan,
        rmse=float(math.sqrt(residual / len(y)) / scale),
    )


def _noise(x: Wide) -> float:
    """How far a basis column may be off, relative to its length, because x itself was rounded.

    Fahrenheit is a function of Celsius although its floats are not. Integers are exact.
    """
    noise = _DEPENDENT
    for column in x.real if len(x) > 1 else ():
        low, high = column.min(), column.max()
        if high > low and np.any(column != np.rint(column)):
            noise = max(noise, 8 * np.spacing(max(-low, high)) / (high - low))
    return min(noise, _NEGLIGIBLE)


def _involved(
    null: NDArray[np.float64], lengths: NDArray[np.float64], to_raw: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The monomials that appear in any of the polynomials `null`, which vanish on the data."""
    shares = np.abs(null) * lengths
    null = np.where((shares > _NEGLIGIBLE * shares.max(1, keepdims=True)) | (null == 1), null, 0)
    return np.any(np.abs(null @ to_raw.T) > _DEPENDENT * (np.abs(null) @ np.abs(to_raw.T)), axis=0)


def _penalised(
    upper: Wide, to_raw: Wide, penalty: float, intercept: bool
) -> tuple[Wide, Wide, float]:
    """Minimise ‖Ra − z‖² + λ‖Ta‖², for upper = [R z]. Returns a, Ta and ‖Ra − z‖².

    For years or timestamps the rows of [R; √λT] differ by more orders of magnitude than its normal
    equations could hold. So, after Peters and Wilkinson, factor it as LU, which leaves the scales
    in U, and solve the normal equations of L.
    """
    rank, size, root = len(upper), len(to_raw), math.sqrt(penalty)
    stacked = np.vstack(
        [upper[:, :-1], kernels.matmul(root * np.eye(size, dtype=complex)[intercept:], to_raw)]
    )
    z = np.pad(upper[:, -1], (0, size - intercept))
    lower, triangle, order = kernels.eliminate(stacked)
    columns = np.vstack([lower, z])
    u = kernels.cholesky(kernels.matmul(columns, columns.T), np.zeros(size + 1))[1][-1, :-1]
    solved, weights = np.zeros(size, np.complex128), np.zeros(size, np.complex128)
    kernels.back_substitute(np.ascontiguousarray(triangle[:, order]), u, solved)
    weights[order] = solved
    # Lu = [Ra; √λTa] gives the small coefficients without the cancellation in Ta.
    fitted = kernels.matmul(lower.T, u)
    raw = fitted[rank:] / root
    if intercept:
        raw = np.append(kernels.matmul(to_raw[:1], weights), raw)
    miss = (fitted - z)[:rank]
    return weights, raw, float(np.sum((miss.real + miss.imag) ** 2))
