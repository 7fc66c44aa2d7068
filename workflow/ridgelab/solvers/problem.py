"""What every solver takes and returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgelab import checks
from ridgelab.solvers import kernels, tensor_kernels
from ridgelab.solvers.arrays import Array, is_tensor, namespace
from ridgelab.solvers.history import History

Schedule = Callable[[Any], Any]  # a step number 0, 1, 2, …, or an array of them, to its size


@dataclass(frozen=True, eq=False)
class Solution:
    coefficients: Array  # (d,)
    converged: bool = True
    steps: int = 0  # updates made by an iterative solver
    rank: int | None = None  # found by a direct solver; a penalty makes it d
    history: History | None = None  # only if it was asked for


@dataclass(frozen=True)
class Options:
    """The settings of the iterative solvers. None leaves one to the solver."""

    steps: int | None = None
    step_size: float | Schedule | None = None
    tolerance: float | None = None
    batch_size: int = 1
    seed: int = 0
    history: bool = False

    def checked(self) -> "Options":
        steps, size, tolerance = self.steps, self.step_size, self.tolerance
        if size is not None and not callable(size):
            size = checks.nonnegative("step_size", size, or_zero=False)
        if not isinstance(self.history, bool | np.bool_):
            raise ValueError(f"history must be True or False, not {self.history!r}")
        return Options(
            None if steps is None else checks.whole("steps", steps),
            size,
            None if tolerance is None else checks.nonnegative("tolerance", tolerance),
            checks.whole("batch_size", self.batch_size),
            checks.whole("seed", self.seed, 0),
            bool(self.history),
        )


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise c(w) = (‖Xw − y‖² + penalty · ‖w‖²) / 2n, that is, solve Aw = b."""

    x: Array  # (n, d), finite, float64, row by row in memory
    y: Array  # (n,)
    penalty: float
    b: Array  # Xᵀy / n
    diagonal: Array  # of A = (XᵀX + penalty · I) / n
    longest_row: float  # the largest ‖xᵢ‖²

    @property
    def decay(self) -> float:
        """The penalty's share of A's diagonal."""
        return self.penalty / len(self.x)

    @property
    def kernels(self) -> Any:
        return _kernels_for(self.x)

    def gradient_and_cost(self, w: Array) -> tuple[Array, float]:
        total, squares = self.kernels.residual_pass(self.x, self.y, w, 1.0)
        n = len(self.x)
        return total / n + self.decay * w, float(squares + self.penalty * (w @ w)) / (2 * n)

    def times_a(self, v: Array) -> Array:
        """Av, in O(nd)."""
        total, _ = self.kernels.residual_pass(self.x, self.y, v, 0.0)
        return total / len(self.x) + self.decay * v


def make_problem(x: Array, y: Array, penalty: float = 0.0) -> Problem:
    """Check float64 data, in one pass over X that also gathers the sums that solvers need."""
    penalty = checks.nonnegative("penalty", penalty)
    if x.ndim != 2 or 0 in x.shape:
        hint = "; for one feature, pass x[:, None]" if x.ndim == 1 else ""
        raise ValueError(f"x must have shape (n, d) with n, d ≥ 1, not {tuple(x.shape)}{hint}")
    n = len(x)
    if tuple(y.shape) not in ((n,), (n, 1)):
        raise ValueError(f"y must have shape ({n},), one value a row of x, not {tuple(y.shape)}")
    y = y.reshape(n)
    _require_finite("y", y)
    xy, column_squares, longest_row = _kernels_for(x).scan(x, y)
    # x is searched only if a sum is not finite, which can also mean that the squares overflow.
    if not math.isfinite(column_squares.max()):
        _require_finite("x", x)
    return Problem(x, y, penalty, xy / n, (column_squares + penalty) / n, float(longest_row))


def require_safe_squares(problem: Problem, method: str) -> None:
    """For solvers that square the data: refuse values whose squares float64 cannot hold."""
    xp = namespace(problem.x)
    sizes = xp.concatenate([problem.diagonal, (problem.y @ problem.y)[None]])
    tiny = sizes < 1e-150
    underflowed = tiny.any() and (problem.x[:, tiny[:-1]].any() or (tiny[-1] and problem.y.any()))
    if underflowed or not sizes.max() < 1e150:
        raise ValueError(
            f"{method} squares the data, which is unsafe for a column above 1e75 or below 1e-75 "
            'in size. Rescale x and y, or use method="qr".'
        )


def _kernels_for(x: Array) -> Any:
    return tensor_kernels if is_tensor(x) else kernels


def _require_finite(name: str, values: Array) -> None:
    xp = namespace(values)
    finite = xp.isfinite(values)
    if not finite.all():
        where = xp.argwhere(~finite)[0].tolist()
        raise ValueError(f"{name} must be finite, with no NaN or inf, but {name}{where} is not")
