"""What gradient descent and SGD share: step sizes, when to stop, and what to say on failure."""

import math
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from ridgelab.solvers.arrays import Array, namespace
from ridgelab.solvers.problem import Problem, Schedule, Solution
from ridgelab.solvers.spectrum import largest_eigenvalue

PROBES = 64  # the most conjugate-gradient steps that one estimate of the error takes
FLAT = 1e-15  # a curvature below this share of A's diagonal is lost in rounding
DIVERGED = 2.0  # a run has diverged if it ends at this many times the cost of w = 0,
HOPELESS = 1e12  # and is ended early at this many, since a schedule may recover from less
BLOCK_WORK = 2**26  # values of X read between returns to Python, so that Ctrl-C works

Run = Callable[[int], Array]  # makes steps until their count is the argument; returns the answer


class ConvergenceWarning(RuntimeWarning):
    """An iterative solver diverged, or used up its steps before it reached its tolerance."""


def curvature(problem: Problem) -> float:
    """An estimate of L, the largest eigenvalue of A, from five passes over X."""
    return largest_eigenvalue(problem.times_a, problem.b, 5)


def rate_blocks(
    step_size: float | Schedule, start: int, stop: int, work: int
) -> Iterator[np.ndarray]:
    """The sizes of steps start … stop − 1, in blocks. One step reads `work` values of X."""
    block = min(max(BLOCK_WORK // work, 1), 2**14)
    for first in range(start, stop, block):
        last = min(first + block, stop)
        if callable(step_size):
            yield _scheduled(step_size, np.arange(first, last, dtype=np.float64))
        else:
            yield np.full(last - first, float(step_size))


def checkpoints(steps: int, first: int, growth: float) -> list[int]:
    """Step counts from about `first` to exactly `steps`, each `growth` times the one before."""
    counts = [int(steps)]
    while (earlier := int(counts[-1] / growth)) >= first:
        counts.append(earlier)
    return counts[::-1]


def iterate(
    problem: Problem,
    method: str,
    run: Run,
    checks: list[int],
    tolerance: float,
    safe_step: Callable[[], float],
) -> Solution:
    """Run to each of `checks` in turn until within `tolerance`, and warn if that never happens."""
    initial = float(problem.y @ problem.y) / (2 * len(problem.y))
    for steps in checks if tolerance else checks[-1:]:
        w = run(steps)
        gradient, cost = problem.gradient_and_cost(w)
        if not cost <= HOPELESS * initial:
            break
        if tolerance and relative_error(problem, w, gradient, give_up=tolerance) <= tolerance:
            return Solution(w, steps=steps)
    if not cost <= DIVERGED * initial:
        _warn(
            f"{method} diverged within {steps:,} steps: the step size is too large for this data, "
            f"for which {safe_step():.3g} is stable. {_uneven_columns(problem)}"
        )
    elif tolerance:
        error = relative_error(problem, w, gradient)
        cause = _uneven_columns(problem) or (
            "The likely cause is too few steps for columns this correlated, or for this step size."
            + (" Larger batches or a decaying step reduce the noise." if method == "sgd" else "")
        )
        _warn(
            f"{method} did not converge in {steps:,} steps: its relative error is {error:.2g} or "
            f"more, and the tolerance is {tolerance:g}. {cause}"
        )
    return Solution(w, converged=not gradient.any(), steps=steps)


def relative_error(problem: Problem, w: Array, gradient: Array, give_up: float = math.inf) -> float:
    """√((c(w) − c(w*)) / (c(0) − c(w*))), estimated from below. Returns once above `give_up`.

    A small gradient proves little: in a flat valley it is small far from w*. Conjugate gradients
    run along such valleys in a few steps, and whatever cost they save was excess.
    """
    xp = namespace(w)
    diagonal = xp.where(problem.diagonal > 0, problem.diagonal, 1.0)
    gained = float(w @ (problem.b - gradient)) / 2  # c(0) − c(w), without the cancellation
    excess = error = 0.0
    direction = gradient / diagonal
    size = first = float(gradient @ direction)
    for _ in range(PROBES):
        product = problem.times_a(direction)
        bend = float(direction @ product)
        if not bend > FLAT * float(direction @ (diagonal * direction)):
            break
        excess += size * (size / bend) / 2
        error = math.sqrt(excess / (gained + excess)) if gained + excess > 0 else math.inf
        gradient = gradient - size / bend * product
        size, previous = float(gradient @ (gradient / diagonal)), size
        if error > give_up or size <= FLAT * first:  # then not even the flattest valley is left
            break
        direction = gradient / diagonal + size / previous * direction
    return error


def _scheduled(schedule: Schedule, t: np.ndarray) -> np.ndarray:
    try:
        rates = schedule(t)
    except (TypeError, ValueError, IndexError):  # written for one number, as with an `if`
        try:
            rates = [schedule(int(step)) for step in t]
        except ZeroDivisionError:
            raise ValueError("step_size divides by zero; steps count from 0") from None
    rates = np.asarray(rates, dtype=np.float64)
    if rates.shape not in ((), t.shape):
        raise ValueError(f"step_size must return one size for each step, not shape {rates.shape}")
    rates = np.broadcast_to(rates, t.shape).copy()
    bad = ~(np.isfinite(rates) & (rates >= 0))
    if bad.any():
        raise ValueError(
            f"step_size must be finite and at least 0, but is {rates[bad][0]} at step "
            f"{t[bad][0]:.0f}; steps count from 0"
        )
    return rates


def _uneven_columns(problem: Problem) -> str:
    sizes = problem.diagonal[problem.diagonal > 0]
    spread = math.sqrt(sizes.max() / sizes.min()) if len(sizes) else 1.0
    if spread < 10:
        return ""
    return (
        f"The likely cause is that the columns of x differ in scale by a factor of {spread:,.0f}: "
        "standardise them."
    )


def _warn(message: str) -> None:
    advice = 'method="qr" needs no tuning.'
    warnings.warn(f"{message.strip()} {advice}", ConvergenceWarning, stacklevel=5)
