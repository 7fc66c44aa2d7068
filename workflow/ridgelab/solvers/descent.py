"""The solvers `gd` and `sgd`: gradient descent and stochastic gradient descent (SGD).

Both start at w = 0, and repeat w ← w − ηₜ∇c(w) with step sizes ηₜ. SGD estimates the gradient from
a batch of rows, drawn uniformly with replacement.
X is n × d, and k counts steps. `problem.py` defines the cost c(w) and its Hessian A.
"""

import math
from dataclasses import replace

import numpy as np

from ridgelab.solvers.arrays import Array, largest_eigenvalue, namespace
from ridgelab.solvers.iterative import Recorder, Run, iterate, step_size_blocks, steps_to_check
from ridgelab.solvers.problem import Options, Problem, Schedule, Solution, require_safe_squares

GD_STEPS = 10_000
GD_TOLERANCE = 1e-8
SGD_SAMPLES = 2**25  # the default number of steps is this over the batch size
SGD_TOLERANCE = 1e-3  # the error falls only as 1/√k: one more digit costs 100 times the steps


def gd(problem: Problem, options: Options) -> Solution:
    """Solve by gradient descent, in O(knd) time for k steps.

    The run converges to the minimum-norm solution. Each step multiplies the error by about 1 − 1/κ,
    where κ is A's condition number.
    """
    require_safe_squares(problem, "gd")
    recorder = Recorder(problem.b) if options.history else None
    run = start_gd(problem, options.step_size or safe_gd_step(problem), recorder=recorder)
    check_at = steps_to_check(options.steps or GD_STEPS, first=8, growth=1.3)
    tolerance = GD_TOLERANCE if options.tolerance is None else options.tolerance
    solution = iterate(problem, "gd", run, check_at, tolerance, lambda: safe_gd_step(problem))
    if recorder is None:
        return solution
    return replace(solution, history=recorder.history(solution.coefficients))


def safe_gd_step(problem: Problem) -> float:
    """Return a step size of about 1/L, where L is A's largest eigenvalue.

    Steps up to 2/L are stable, which leaves room for the error in the estimate of L.
    """
    return 1 / (_curvature(problem) or 1.0)


def start_gd(
    problem: Problem, step_size: float | Schedule, *, recorder: Recorder | None = None
) -> Run:
    """Start a run of gradient descent, with no stopping test."""
    w, done = namespace(problem.x).zeros_like(problem.b), 0

    def run(steps: int) -> Array:
        nonlocal done
        for rates in step_size_blocks(step_size, done, steps, math.prod(problem.x.shape)):
            for part in recorder.parts(len(rates), w) if recorder else [slice(None)]:
                problem.kernels.gd_steps(problem.x, problem.y, w, problem.decay, rates[part])
        done = steps
        return w

    return run


def sgd(problem: Problem, options: Options) -> Solution:
    """Solve by SGD, in O(kd) time for k steps of one row, like scikit-learn's `SGDRegressor`.

    With a constant step the iterates never settle, and a good decay needs A's smallest
    eigenvalue. So unless a step size is given, the answer is the mean of the last half of the
    iterates of a safe constant step, whose excess cost falls as 1/k with no tuning.
    """
    require_safe_squares(problem, "sgd")
    batch, average = options.batch_size, options.step_size is None
    step_size = options.step_size or safe_sgd_step(problem, batch)
    recorder = Recorder(problem.b, average=average) if options.history else None
    run = start_sgd(problem, step_size, batch, options.seed, average=average, recorder=recorder)
    steps = options.steps or max(SGD_SAMPLES // batch, 1000)
    # A check reads all of X, so the first check waits until the steps have read about as much.
    check_at = steps_to_check(steps, first=max(len(problem.x) // batch, 64), growth=2)
    tolerance = SGD_TOLERANCE if options.tolerance is None else options.tolerance
    solution = iterate(
        problem, "sgd", run, check_at, tolerance, lambda: safe_sgd_step(problem, batch)
    )
    if recorder is None:
        return solution
    return replace(solution, history=recorder.history(solution.coefficients))


def safe_sgd_step(problem: Problem, batch: int = 1) -> float:
    """Return a stable step size: one over the curvature of a batch's cost.

    For one row the curvature is at most the largest ‖xᵢ‖², plus the weight decay. As batches grow,
    the curvature nears A's largest eigenvalue.
    """
    batch_curvature = (problem.longest_row + problem.decay) / batch
    if batch > 1:
        batch_curvature += (1 - 1 / batch) * _curvature(problem)
    return 1 / (batch_curvature or 1.0)


def start_sgd(
    problem: Problem,
    step_size: float | Schedule,
    batch: int = 1,
    seed: int = 0,
    *,
    average: bool = False,
    recorder: Recorder | None = None,
) -> Run:
    """Start a run of SGD, with no stopping test.

    With `average` the run returns the mean of the last half of its iterates. Earlier iterates are
    not kept, so each call of the run must then at least double the number of steps.
    """
    x, y, zeros = problem.x, problem.y, namespace(problem.x).zeros_like
    rng = np.random.default_rng(seed)  # on the CPU, so that every device sees the same rows
    w, done = zeros(problem.b), 0

    def advance(stop: int) -> Array:
        """Step until `stop` steps are done, and return the sum of the new iterates."""
        nonlocal done
        iterate_sum = zeros(w)
        for rates in step_size_blocks(step_size, done, stop, batch * max(len(w), 64)):
            rows = rng.integers(len(x), size=(len(rates), batch))
            if recorder:
                _record_sgd(problem, recorder, w, rates, rows)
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


def _record_sgd(
    problem: Problem, recorder: Recorder, w: Array, rates: np.ndarray, rows: np.ndarray
) -> None:
    """Record a block of steps by taking them on a copy of w.

    Recording pauses the kernel, which changes its rounding. The copy keeps that from the answer.
    """
    copy = namespace(w).asarray(w, copy=True)
    for part in recorder.parts(len(rates), copy):
        problem.kernels.sgd_steps(
            problem.x, problem.y, copy, problem.decay, rates[part], rows[part], recorder.iterate_sum
        )


def _curvature(problem: Problem) -> float:
    """Estimate L, the largest eigenvalue of A, from five passes over X."""
    return largest_eigenvalue(problem.times_a, problem.b, 5)
