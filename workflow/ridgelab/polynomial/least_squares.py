"""Solve the normal equations of the Newton basis in double-double arithmetic.

`weights` multiply the basis functions, and `raw` coefficients multiply the monomials. Converting
weights to coefficients loses digits by cancellation. There are digits to spare, although normal
equations square the condition number: the basis keeps it small, and the arithmetic has 31 digits.
Complex numbers hold double-double values: the value is `real + imag` (see `kernels.py`).
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ridgelab import _pickled_by_name
from ridgelab.polynomial import kernels
from ridgelab.polynomial.basis import Steps
from ridgelab.polynomial.equations import ROUNDING, Constraint, NormalEquations, monomials_in
from ridgelab.polynomial.kernels import DoubleDouble
from ridgelab.polynomial.terms import count_terms


@_pickled_by_name
@dataclass(frozen=True)
class Polynomial:
    """A polynomial in Newton's basis. A constraint, if any, replaces one function of the basis."""

    shear: NDArray[np.float64] | None
    steps: Steps
    weights: DoubleDouble
    constraint: Constraint | None

    def __call__(self, x: DoubleDouble) -> DoubleDouble:
        """Evaluate the polynomial at x of shape (variables, rows)."""
        if self.shear is not None:
            x = kernels.matmul(self.shear, x)
        if self.constraint is None or self.constraint.place >= len(self.weights):
            return kernels.evaluate(x, self.steps, self.weights)
        # The constraint's weight is huge, and would magnify its rounding error. So it is evaluated
        # apart.
        weights, place = self.weights.copy(), self.constraint.place
        weight, weights[place] = weights[place], 0
        violation = self.constraint.violation(x, self.steps)
        both = np.column_stack([kernels.evaluate(x, self.steps, weights), violation])
        return kernels.matmul(both, np.array([1, weight]))

    def basis(self, x: DoubleDouble) -> DoubleDouble:
        """Evaluate at x the functions that `weights` multiply, as an array (functions, rows)."""
        x = np.ascontiguousarray(x) if self.shear is None else kernels.matmul(self.shear, x)
        values = kernels.design(x, self.steps)
        if self.constraint is not None and self.constraint.place < len(values):
            values[self.constraint.place] = self.constraint.violation(x, self.steps)
        return values


@_pickled_by_name
@dataclass(frozen=True)
class OrthogonalBasis:
    """Polynomials, one for each term, that span the model and are orthogonal on the data."""

    weights: DoubleDouble  # a row for each, in the fitted `Polynomial`'s basis
    norms: NDArray[np.float64]  # on the data; 0 for a term that depends on earlier ones
    slack: NDArray[np.float64]  # a norm up to this size counted as 0


@dataclass(frozen=True)
class Solution:
    """The result of a fit. Each array has one entry for each term."""

    polynomial: Polynomial
    orthogonal: (
        OrthogonalBasis | None
    )  # None with a penalty, or with no residual degrees of freedom
    coefficients: NDArray[np.float64]
    standard_errors: NDArray[np.float64]
    undetermined: NDArray[np.bool_]
    rank: int
    r2: float
    rmse: float


def least_squares(equations: NormalEquations, degree: int, penalty: float) -> Solution:
    """Solve for the fit at any degree up to that of `equations`."""
    rows, combinations = equations.rows, equations.combinations
    shift, scale = equations.shift, equations.scale
    intercept = combinations is None
    size = count_terms(equations.variables, degree, intercept)
    used = np.array([*range(size), -1])  # the basis functions of this degree, and then y
    to_raw, lengths = equations.to_raw[:size, :size], equations.lengths[used]
    # y is one more column. Its regression on the others is the fit, and its pivot is the length
    # of the residual, however small.
    noise = np.where(used < 0, 0, lengths * equations.noise)
    upper, regressions = kernels.cholesky(equations.gram.take(used, 0).take(used, 1), noise)
    pivots, projection = upper.diagonal().real[:-1], upper[:-1, -1].real
    independent, rss = pivots > 0, upper[-1, -1].real ** 2
    rank, total_squares = int(independent.sum()), rss + np.sum(projection[intercept:] ** 2)

    errors, undetermined = np.full(len(independent), np.nan), np.zeros(len(independent), bool)
    orthogonal = None
    if penalty > 0:
        weights, raw, extra_rss = _solve_penalised(
            upper[:-1][independent], to_raw, penalty, intercept
        )
        rss += extra_rss
    else:
        weights = regressions[-1, :-1].copy()
        weights[np.abs(weights.real) * lengths[:-1] < ROUNDING * lengths[-1]] = 0
        raw = kernels.matmul(to_raw, weights)
        # Each column minus its regression on the earlier ones is orthogonal to them, or is zero if
        # the column depends on them.
        remainders = np.eye(len(independent)) - regressions[:-1, :-1]
        if rank < len(independent):
            undetermined[:] = monomials_in(equations, remainders[~independent].real).any(0)
        if 0 < rank < rows:
            sensitivities = (
                kernels.matmul(to_raw, remainders[independent].T).real / pivots[independent]
            )
            sigma = math.sqrt(rss / (rows - rank)) / scale
            errors = sigma * np.hypot.reduce(sensitivities, axis=1, initial=0)
            errors[undetermined] = np.nan
        if rank < rows:
            slack = np.abs(remainders.real) @ noise[:-1]
            if combinations is not None:
                remainders = kernels.matmul(combinations[:size, : size + 1].T, remainders.T).T
            orthogonal = OrthogonalBasis(np.ascontiguousarray(remainders), pivots.copy(), slack)

    weights, raw = weights / scale, raw / scale
    if intercept:
        weights[0], raw[0] = kernels.add(weights[0], shift), kernels.add(raw[0], shift)
    # A coefficient whose parts cancel down to their rounding error is reported as 0, so that y = x²
    # has an intercept of exactly 0.
    cancelled = np.abs(raw.real) < ROUNDING * (np.abs(to_raw.real) @ np.abs(weights.real))
    if combinations is not None:
        weights = kernels.matmul(combinations[:size, : size + 1].T, weights)
    steps = equations.steps[: len(weights)]
    y_is_constant = equations.extent[-1, 0] == equations.extent[-1, 1]
    return Solution(
        polynomial=Polynomial(equations.shear, steps, weights, equations.constraint),
        orthogonal=orthogonal,
        coefficients=np.where(cancelled & (penalty == 0), 0.0, raw.real),
        standard_errors=errors,
        undetermined=undetermined,
        rank=rank,
        r2=math.nan if y_is_constant else float(1 - rss / total_squares),
        rmse=float(math.sqrt(rss / rows) / scale),
    )


def estimate_rounding_error(
    data: DoubleDouble, equations: NormalEquations, degree: int, penalty: float, solution: Solution
) -> float:
    """Estimate how far rounding may have moved the fitted values of a penalised fit.

    A penalty spreads weight over dependent terms, and far from the origin their sum can cancel more
    digits than the arithmetic has. This looks for that in two ways: it solves again with the
    equations' last digits perturbed, and it compares the RMSE of the actual residuals with the one
    that the equations gave.
    """
    index = np.arange(len(equations.gram))
    # The cosines are a fixed, symmetric pattern within ±1. `1j *` puts it in the low halves.
    perturbation = np.outer(equations.lengths, equations.lengths) * np.cos(np.outer(index, index))
    perturbed = replace(equations, gram=equations.gram + 1j * ROUNDING * perturbation)
    fitted = solution.polynomial(data[:-1])
    moved = least_squares(perturbed, degree, penalty).polynomial(data[:-1]) - fitted
    residuals = (fitted - data[-1]) * equations.scale
    rmse = np.sqrt(np.mean((residuals.real + residuals.imag) ** 2)) / equations.scale
    return float(max(np.abs(moved.real + moved.imag).max(), abs(rmse - solution.rmse)))


def _solve_penalised(
    upper: DoubleDouble, to_raw: DoubleDouble, penalty: float, intercept: bool
) -> tuple[DoubleDouble, DoubleDouble, float]:
    """Minimise ‖Ra − z‖² + λ‖Ta‖², for upper = [R z]. Returns a, Ta and ‖Ra − z‖².

    Here a holds the weights, T is `to_raw`, and λ is the ridge penalty, which skips the intercept.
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
    residuals = (fitted - z)[:rank]
    return weights, raw, float(np.sum((residuals.real + residuals.imag) ** 2))
