"""Solve the normal equations of the Newton basis in double-double arithmetic.

Normal equations square the condition number. The basis keeps it small and the arithmetic has 31
digits, so the weights have digits to spare for their conversion to raw monomials, which cancels.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ridgelab.polynomial import kernels
from ridgelab.polynomial.basis import Steps
from ridgelab.polynomial.equations import ROUNDING, Constraint, NormalEquations, involved
from ridgelab.polynomial.kernels import Wide
from ridgelab.polynomial.terms import count_terms


@dataclass(frozen=True)
class Polynomial:
    """In Newton's basis, one of whose functions may have given its place to a constraint."""

    shear: NDArray[np.float64] | None
    steps: Steps
    weights: Wide
    constraint: Constraint | None

    def __call__(self, x: Wide) -> Wide:
        """Its values at x of shape (variables, rows)."""
        if self.shear is not None:
            x = kernels.matmul(self.shear, x)
        if self.constraint is None or self.constraint.place >= len(self.weights):
            return kernels.evaluate(x, self.steps, self.weights)
        # The constraint's weight is vast, so where it holds, its rounding must stay out.
        weights, place = self.weights.copy(), self.constraint.place
        weight, weights[place] = weights[place], 0
        breach = kernels.evaluate(x, self.steps, self.constraint.weights[: len(weights)])
        breach[np.abs(breach.real) <= self.constraint.slack] = 0
        both = np.column_stack([kernels.evaluate(x, self.steps, weights), breach])
        return kernels.matmul(both, np.array([1, weight]))


@dataclass(frozen=True)
class Solution:
    """The arrays have an entry a term."""

    polynomial: Polynomial
    coefficients: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    undetermined: NDArray[np.bool_]
    rank: int
    r2: float
    rmse: float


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
        weights[np.abs(weights.real) * lengths[:-1] < ROUNDING * lengths[-1]] = 0
        raw = kernels.matmul(to_raw, weights)
        # Each column less its regression on those before it: orthogonal to them, or else zero.
        remainders = np.eye(len(kept)) - regressions[:-1, :-1]
        if rank < len(kept):
            undetermined[:] = involved(equations, remainders[~kept].real).any(0)
        if 0 < rank < rows:
            spread = kernels.matmul(to_raw, remainders[kept].T).real / pivots[kept]
            sigma = math.sqrt(residual / (rows - rank)) / scale
            errors = sigma * np.hypot.reduce(spread, axis=1, initial=0)
            errors[undetermined] = np.nan

    weights, raw = weights / scale, raw / scale
    if intercept:
        weights[0], raw[0] = kernels.add(weights[0], shift), kernels.add(raw[0], shift)
    # What is left of a complete cancellation is rounding: y = x² has an intercept of exactly 0.
    cancelled = np.abs(raw.real) < ROUNDING * (np.abs(to_raw.real) @ np.abs(weights.real))
    if mix is not None:
        weights = kernels.matmul(mix[:size, : size + 1].T, weights)
    steps = equations.steps[: len(weights)]
    return Solution(
        polynomial=Polynomial(equations.shear, steps, weights, equations.constraint),
        coefficients=np.where(cancelled & (penalty == 0), 0.0, raw.real),
        standard_errors=errors,
        undetermined=undetermined,
        rank=rank,
        r2=math.nan if equations.constant else float(1 - residual / total),
        rmse=float(math.sqrt(residual / rows) / scale),
    )


def doubt(
    data: Wide, equations: NormalEquations, degree: int, penalty: float, solution: Solution
) -> float:
    """About how far rounding may have moved the fitted values.

    A penalty spreads weight over dependent terms, and far from the origin that can cancel more
    digits than there are. It shows when the equations' last digits change, or in the residuals.
    """
    places = np.arange(len(equations.gram))
    nudge = np.outer(equations.lengths, equations.lengths) * np.cos(np.outer(places, places))
    nudged = replace(equations, gram=equations.gram + 1j * ROUNDING * nudge)
    fitted = solution.polynomial(data[:-1])
    moved = least_squares(nudged, degree, penalty).polynomial(data[:-1]) - fitted
    miss = (fitted - data[-1]) * equations.scale
    rmse = np.sqrt(np.mean((miss.real + miss.imag) ** 2)) / equations.scale
    return float(max(np.abs(moved.real + moved.imag).max(), abs(rmse - solution.rmse)))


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
