"""Gradient descent: w ← w − ηₜ∇c(w), from w = 0."""

import math
from dataclasses import replace

from ridgelab.solvers.arrays import Array, namespace
from ridgelab.solvers.history import Recorder
from ridgelab.solvers.iterative import Run, checkpoints, curvature, iterate, rate_blocks
from ridgelab.solvers.problem import Options, Problem, Schedule, Solution, require_safe_squares

STEPS = 10_000
TOLERANCE = 1e-8


def gd(problem: Problem, options: Options) -> Solution:
    """O(knd) for k steps.

    It converges to the minimum-norm solution. Each step multiplies the error by about 1 − 1/κ,
    where κ is A's condition number.
    """
    require_safe_squares(problem, "gd")
    recorder = Recorder(problem.b) if options.history else None
    run = start(problem, options.step_size or safe_step(problem), recorder=recorder)
    check_at = checkpoints(options.steps or STEPS, first=8, growth=1.3)
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    solution = iterate(problem, "gd", run, check_at, tolerance, lambda: safe_step(problem))
    if recorder is None:
        return solution
    return replace(solution, history=recorder.history(solution.coefficients))


def safe_step(problem: Problem) -> float:
    """About 1/L, where L is A's largest eigenvalue.

    Steps up to 2/L are stable, which leaves room for the error in the estimate of L.
    """
    return 1 / (curvature(problem) or 1.0)


def start(
    problem: Problem, step_size: float | Schedule, *, recorder: Recorder | None = None
) -> Run:
    """A run from w = 0. Each call of it continues from where the last one stopped."""
    w, done = namespace(problem.x).zeros_like(problem.b), 0

    def run(steps: int) -> Array:
        nonlocal done
        for rates in rate_blocks(step_size, done, steps, math.prod(problem.x.shape)):
            for part in recorder.parts(len(rates), w) if recorder else [slice(None)]:
                problem.kernels.gd_steps(problem.x, problem.y, w, problem.decay, rates[part])
        done = steps
        return w

    return run
