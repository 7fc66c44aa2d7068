"""Gradient descent: w ← w − ηₜ∇c(w), from w = 0."""

import math

from ridgelab.solvers.arrays import Array, namespace
from ridgelab.solvers.iterative import Run, checkpoints, curvature, iterate, rate_blocks
from ridgelab.solvers.problem import Options, Problem, Schedule, Solution, require_safe_squares

STEPS = 10_000
TOLERANCE = 1e-8


def gd(problem: Problem, options: Options) -> Solution:
    """O(knd) for k steps. Nears the minimum-norm solution by 1 − 1/cond(A) a step."""
    require_safe_squares(problem, "gd")
    run = start(problem, options.step_size or safe_step(problem))
    checks = checkpoints(options.steps or STEPS, first=8, growth=1.3)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    return iterate(problem, "gd", run, checks, tolerance, lambda: safe_step(problem))


def safe_step(problem: Problem) -> float:
    """About 1/L. Steps up to 2/L are stable, which leaves room for the estimate's error."""
    return 1 / (curvature(problem) or 1.0)


def start(problem: Problem, step_size: float | Schedule) -> Run:
    w, done = namespace(problem.x).zeros_like(problem.b), 0

    def run(steps: int) -> Array:
        nonlocal done
        for rates in rate_blocks(step_size, done, steps, math.prod(problem.x.shape)):
            problem.kernels.gd_steps(problem.x, problem.y, w, problem.decay, rates)
        done = steps
        return w

    return run
