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
    checks = checkpoints(steps, first=max(len(problem.x) // batch, 64), growth=2)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    return iterate(problem, "sgd", run, checks, tolerance, lambda: safe_step(problem, batch))


def safe_step(problem: Problem, batch: int = 1) -> float:
    """One over a batch's curvature: the longest row's for one row, nearing L as batches grow."""
    bend = (problem.longest_row + problem.decay) / batch
    if batch > 1:
        bend += (1 - 1 / batch) * curvature(problem)
    return 1 / (bend or 1.0)


def start(
    problem: Problem,
    step_size: float | Schedule,
    batch: int = 1,
    seed: int = 0,
    *,
    average: bool = False,
) -> Run:
    """With `average`, each call of the run must at least double the number of steps."""
    x, y, zeros = problem.x, problem.y, namespace(problem.x).zeros_like
    rng = np.random.default_rng(seed)  # on the CPU, so that every device sees the same rows
    w, done = zeros(problem.b), 0

    def advance(stop: int) -> Array:
        nonlocal done
        total = zeros(w)
        for rates in rate_blocks(step_size, done, stop, batch * max(len(w), 64)):
            rows = rng.integers(len(x), size=(len(rates), batch))
            problem.kernels.sgd_steps(x, y, w, problem.decay, rates, rows, total)
        done = stop
        return total

    def run(steps: int) -> Array:
        if not average:
            advance(steps)
            return w
        advance(steps // 2)
        return advance(steps) / (steps - steps // 2)

    return run
