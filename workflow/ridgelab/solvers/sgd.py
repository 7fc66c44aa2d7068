"""Stochastic gradient descent: each step uses rows drawn uniformly, with replacement."""

from dataclasses import replace

import numpy as np

from ridgelab.solvers.arrays import Array, namespace
from ridgelab.solvers.history import Recorder
from ridgelab.solvers.iterative import Run, checkpoints, curvature, iterate, rate_blocks
from ridgelab.solvers.problem import Options, Problem, Schedule, Solution, require_safe_squares

SAMPLES = 2**25  # the default number of steps is this over the batch size
TOLERANCE = 1e-3  # the error falls only as 1/√k: one more digit costs 100 times the steps


def sgd(problem: Problem, options: Options) -> Solution:
    """O(kd) for k steps of one row. Like scikit-learn's `SGDRegressor`.

    With a constant step the iterates never settle, and a good decay needs A's smallest
    eigenvalue. So unless a step size is given, the answer is the mean of the last half of the
    iterates of a safe constant step, whose excess cost falls as 1/k with no tuning.
    """
    require_safe_squares(problem, "sgd")
    batch, average = options.batch_size, options.step_size is None
    step_size = options.step_size or safe_step(problem, batch)
    recorder = Recorder(problem.b, average=average) if options.history else None
    run = start(problem, step_size, batch, options.seed, average=average, recorder=recorder)
    steps = options.steps or max(SAMPLES // batch, 1000)
    # A check reads all of X, so the first waits until the steps have read about as much.
    check_at = checkpoints(steps, first=max(len(problem.x) // batch, 64), growth=2)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    solution = iterate(problem, "sgd", run, check_at, tolerance, lambda: safe_step(problem, batch))
    if recorder is None:
        return solution
    return replace(solution, history=recorder.history(solution.coefficients))


def safe_step(problem: Problem, batch: int = 1) -> float:
    """One over the curvature of a batch's cost.

    For one row that is at most the largest ‖xᵢ‖², plus the penalty's share. As batches grow it
    nears A's largest eigenvalue.
    """
    batch_curvature = (problem.longest_row + problem.decay) / batch
    if batch > 1:
        batch_curvature += (1 - 1 / batch) * curvature(problem)
    return 1 / (batch_curvature or 1.0)


def start(
    problem: Problem,
    step_size: float | Schedule,
    batch: int = 1,
    seed: int = 0,
    *,
    average: bool = False,
    recorder: Recorder | None = None,
) -> Run:
    """A run from w = 0. Each call of it continues from where the last one stopped.

    With `average` it returns the mean of the last half of the iterates. Earlier ones are not kept,
    so each call must then at least double the number of steps.
    """
    x, y, zeros = problem.x, problem.y, namespace(problem.x).zeros_like
    rng = np.random.default_rng(seed)  # on the CPU, so that every device sees the same rows
    w, done = zeros(problem.b), 0

    def advance(stop: int) -> Array:
        """Step until `stop` steps are done, and return the sum of the new iterates."""
        nonlocal done
        iterate_sum = zeros(w)
        for rates in rate_blocks(step_size, done, stop, batch * max(len(w), 64)):
            rows = rng.integers(len(x), size=(len(rates), batch))
            if recorder:
                _record(problem, recorder, w, rates, rows)
            problem.kernels.sgd_steps(x, y, w, problem.decay, rates, rows, iterate_sum)
        done = stop
        return iterate_sum

    def run(steps: int) -> Array:
        if not average:
            advance(steps)
            return w
        advance(steps // 2)
        return advance(steps) / (steps - steps // 2)

    return run


def _record(
    problem: Problem, recorder: Recorder, w: Array, rates: np.ndarray, rows: np.ndarray
) -> None:
    """Take the steps on a copy of w, since a pause changes a kernel's rounding."""
    copy = namespace(w).asarray(w, copy=True)
    for part in recorder.parts(len(rates), copy):
        problem.kernels.sgd_steps(
            problem.x, problem.y, copy, problem.decay, rates[part], rows[part], recorder.iterate_sum
        )
