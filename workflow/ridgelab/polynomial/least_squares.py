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
from ridgelab.polynomial.terms import count_terms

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


@dataclass(frozen=True)
class NormalEquations:
    """All that a fit needs of the data. A lower degree uses the leading rows and columns."""

    variables: int
    rows: int
    steps: Steps
    mix: Wide | None  # with no intercept, the combinations of `steps` that serve as the basis
    to_raw: Wide
    gram: Wide  # of the basis, and last of (y − shift)·scale
    lengths: NDArray[np.float64]  # of those columns
    shift: complex
    scale: float
    noise: float  # in a column, relative to its length
    constant: bool  # whether y is


def normal_equations(data: Wide, degree: int, intercept: bool) -> NormalEquations:
    """For the last row of `data` as a polynomial in the other rows, in one pass over them."""
    x, y = data[:-1], data[-1]
    steps = newton_basis(x, degree)
    to_raw = in_monomials(steps, len(x), degree)
    shift = y[0] if intercept else 0j
    scale = math.ldexp(1.0, -max(math.frexp(np.abs(y.real).max())[1], -1000))
    with_y = np.empty(len(steps) + 1, STEP)
    with_y[:-1], with_y[-1] = steps, (0, len(x), shift, scale)
    gram = kernels.gram(data, with_y)
    lengths, mix = np.sqrt(gram.diagonal().real), None
    if not intercept:
        mix = through_origin(to_raw[0], lengths[:-1])
        to_raw = kernels.matmul(mix, to_raw[1:].T).T
        change = np.pad(mix, (0, 1))
        change[-1, -1] = 1
        gram = kernels.matmul(change, kernels.matmul(change, gram).T)
        lengths = np.abs(change.real) @ lengths
    constant = bool(np.all(y == y[0]))
    return NormalEquations(
        len(x), len(y), steps, mix, to_raw, gram, lengths, shift, scale, _noise(x), constant
    )


def least_squares(equations: NormalEquations, degree: int, penalty: float) -> Solution:
    """The fit at any degree up to that of `equations`."""
    rows, mix, shift, scale = equations.rows, equations.mix, equations.shift, equations.scale
    intercept = mix is None
    size = count_terms(equations.variables, degree, intercept)
    used = np.array([*range(size), -1])
    to_raw, lengths = equations.to_raw[:size, :size], equations.lengths[used]
    # y is one more column. Its regression on the others is the fit, and its pivot is the length
    # of the residual, however small.
    noise = np.where(used < 0, 0, lengths * equations.noise)
    upper, regressions = kernels.cholesky(equations.gram.take(used, 0).take(used, 1), noise)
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
        if 0 < rank < rows:
            spread = kernels.matmul(to_raw, remainders[kept].T).real / pivots[kept]
            sigma = math.sqrt(residual / (rows - rank)) / scale
            errors = sigma * np.hypot.reduce(spread, axis=1, initial=0)
            errors[undetermined] = np.nan

    weights, raw = weights / scale, raw / scale
    if intercept:
        weights[0], raw[0] = kernels.add(weights[0], shift), kernels.add(raw[0], shift)
    # What is left of a complete cancellation is rounding: y = x² has an intercept of exactly 0.
    cancelled = np.abs(raw.real) < _ROUNDING * (np.abs(to_raw.real) @ np.abs(weights.real))
    return Solution(
        steps=equations.steps[: size + (not intercept)],
        weights=weights if mix is None else kernels.matmul(mix[:size, : size + 1].T, weights),
        coefficients=np.where(cancelled & (penalty == 0), 0.0, raw.real),
        standard_errors=errors,
        undetermined=undetermined,
        rank=rank,
        r2=math.nan if equations.constant else float(1 - residual / total),
        rmse=float(math.sqrt(residual / rows) / scale),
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
    stacked = np.vstack([upper[:, :-1], kernels.matmul(root * np.eye(size)[intercept:], to_raw)])
    z = np.concatenate([upper[:, -1], np.zeros(size - intercept)])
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
        raw = np.concatenate([kernels.matmul(to_raw[:1], weights), raw])
    miss = (fitted - z)[:rank]
    return weights, raw, float(np.sum((miss.real + miss.imag) ** 2))
