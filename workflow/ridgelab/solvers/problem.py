"""What every solver takes (a `Problem` and `Options`) and returns (a `Solution`).

X has n rows and d columns, and λ is the ridge penalty. The solvers minimise the cost
c(w) = (‖Xw − y‖² + λ‖w‖²) / 2n. Its minimum w* solves the normal equations Aw = b, where
A = (XᵀX + λI) / n and b = Xᵀy / n.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from ridgelab import _pickled_by_name, checks
from ridgelab.printing import PrintsSummary
from ridgelab.solvers import kernels, tensor_kernels
from ridgelab.solvers.arrays import Array, is_tensor, namespace

# A function from a step number 0, 1, 2, … to that step's size. It may also take an array of them.
Schedule = Callable[..., ArrayLike]


@_pickled_by_name
@dataclass(frozen=True, eq=False)
class History:
    """The coefficients and the cost at the recorded steps of a run."""

    steps: np.ndarray  # ascending integers, from 0 to the last step
    coefficients: Array  # (len(steps), d): what a run of each length returns
    # c(w) at each step, in float64. `solve` fills it in, and pickles of earlier releases lack it.
    cost: np.ndarray | None = None


@_pickled_by_name
@dataclass(frozen=True, eq=False, repr=False)
class Solution(PrintsSummary):
    """The coefficients that a solver found, and how its run went."""

    coefficients: Array  # (d,)
    converged: bool = True
    steps: int = 0  # updates made by an iterative solver
    rank: int | None = None  # found by a direct solver; a penalty makes it d
    history: History | None = None  # None unless `solve` was given `history=True`

    def _title_and_table(self) -> tuple[str, list[Sequence[str]]]:
        facts = [f"converged={self.converged}"]
        facts += [f"steps={self.steps}" if self.rank is None else f"rank={self.rank}"]
        facts += [f"history of length {len(self.history.steps)}"] if self.history else []
        rows = [(str(k), f"{value:.6g}") for k, value in enumerate(self.coefficients.tolist())]
        return f"Solution({', '.join(facts)})", [("column", "coefficient"), *rows]


@dataclass(frozen=True)
class Options:
    """The settings of the iterative solvers, as `solve` documents them. None means the default."""

    steps: int | None = None
    step_size: float | Schedule | None = None
    tolerance: float | None = None
    batch_size: int = 1
    seed: int = 0
    history: bool = False

    def checked(self) -> "Options":
        """Return a copy that holds plain Python values, or raise ValueError for a bad option."""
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
    """The checked data, and the sums over it that solvers need. `make_problem` builds it."""

    x: Array  # (n, d), finite, float64, row by row in memory
    y: Array  # (n,)
    penalty: float
    b: Array  # Xᵀy / n
    diagonal: Array  # A's diagonal
    longest_row: float  # the largest ‖xᵢ‖²

    @property
    def decay(self) -> float:
        """The weight decay λ / n, which is what the penalty adds to A's diagonal."""
        return self.penalty / len(self.x)

    @property
    def kernels(self) -> ModuleType:
        """The module of inner loops that suits x: `kernels` or `tensor_kernels`."""
        return _kernels_for(self.x)

    def gradient_and_cost(self, w: Array) -> tuple[Array, float]:
        total, squares = self.kernels.residual_pass(self.x, self.y, w, 1.0)
        n = len(self.x)
        return total / n + self.decay * w, float(squares + self.penalty * (w @ w)) / (2 * n)

    def costs(self, weights: Array) -> Array:
        """Compute c(w) for each row w of `weights`."""
        xp, (n, d) = namespace(self.x), self.x.shape
        x, y = self.x, self.y[:, None]
        if min(n, len(weights)) > d:
            # ‖Xw − y‖ is the same for the triangle R of [X y] = QR, which has only d + 1 rows.
            triangle = xp.linalg.qr(xp.hstack([x, y]), mode="r")
            triangle = triangle.R if is_tensor(x) else triangle
            x, y = triangle[:, :-1], triangle[:, -1:]
        squares = ((x @ weights.T - y) ** 2).sum(0)
        return (squares + (self.penalty * (weights**2).sum(1) if self.penalty else 0)) / (2 * n)

    def times_a(self, v: Array) -> Array:
        """Compute Av in O(nd), without forming A."""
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
    """Refuse data whose squares float64 cannot hold. Solvers that square the data call this."""
    xp = namespace(problem.x)
    sizes = xp.concatenate([problem.diagonal, (problem.y @ problem.y)[None]])
    tiny = sizes < 1e-150
    underflowed = tiny.any() and (problem.x[:, tiny[:-1]].any() or (tiny[-1] and problem.y.any()))
    if underflowed or not sizes.max() < 1e150:
        raise ValueError(
            f"{method} squares the data, which is unsafe for a column above 1e75 or below 1e-75 "
            'in size. Rescale x and y, or use method="qr".'
        )


def _kernels_for(x: Array) -> ModuleType:
    return tensor_kernels if is_tensor(x) else kernels


def _require_finite(name: str, values: Array) -> None:
    xp = namespace(values)
    finite = xp.isfinite(values)
    if not finite.all():
        where = xp.argwhere(~finite)[0].tolist()
        raise ValueError(f"{name} must be finite, with no NaN or inf, but {name}{where} is not")
