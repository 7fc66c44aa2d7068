"""Stochastic gradient descent: each step uses rows drawn uniformly, with replacement."""

import numpy as np

from ridgelab.solvers.arrays import Array, namespace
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
    batch = options.batch_size
    step_size = options.step_size or safe_step(problem, batch)
    run = start(problem, step_size, batch, options.seed, average=options.step_size is None)
    steps = options.steps or max(SAMPLES // batch, 1000)
    # A check reads all of X, so the first waits until the steps have read about as much.
    check_at = checkpoints(steps, first=max(len(problem.x) // batch, 64), growth=2)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    return iterate(problem, "sgd", run, check_at, tolerance, lambda: safe_step(problem, batch))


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
