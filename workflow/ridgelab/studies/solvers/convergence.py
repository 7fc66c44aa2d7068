"""Follow gradient descent and SGD as they converge, by steps, operations and seconds.

The measure is the excess cost c(w) − c(w*): how far the least-squares cost is above its minimum.
X has n rows and d columns, and A = XᵀX / n.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ridgelab.solvers.descent import safe_gd_step, safe_sgd_step, start_gd, start_sgd
from ridgelab.solvers.iterative import Run
from ridgelab.solvers.problem import Problem, make_problem
from ridgelab.solvers.solve import solve
from ridgelab.streams import stream
from ridgelab.studies.solvers import clock
from ridgelab.studies.solvers.costs import operations
from ridgelab.studies.solvers.data import column_scales, regression

# A curve ends where its excess falls below this share of the first, since rounding would show.
FLOOR = 1e-12

StartRun = Callable[[int], Run]  # starts a run from a seed


def excess_cost(
    n: int,
    d: int,
    condition_number: float,
    noise: float,
    max_steps: dict[str, int],
    runs: int,
    seed: int,
) -> pd.DataFrame:
    """Tabulate the excess cost after 1, 2, 4, … steps, up to `max_steps[solver]`.

    SGD's excess is the mean of `runs` runs. Gradient descent's has its closed form and its
    theoretical bound beside it.
    """
    problem = _problem(n, d, condition_number, noise, seed)
    eigenvalues, vectors = np.linalg.eigh(problem.x.T @ problem.x / n)
    best = solve(problem.x, problem.y).coefficients
    # The excess at w = 0 is a sum with one component for each eigenvector of A.
    components = eigenvalues * (best @ vectors) ** 2 / 2
    initial = components.sum()

    # Computed as ½(w − w*)ᵀA(w − w*), because subtracting the two costs would lose digits.
    def excess(w: np.ndarray) -> float:
        return eigenvalues @ ((w - best) @ vectors) ** 2 / 2

    frames = []
    for (solver, schedule), start in _methods(problem).items():
        steps = _step_counts(problem, solver, max_steps[solver])
        seeds = stream(seed, "runs").integers(2**63, size=runs if solver == "sgd" else 1)
        curves = np.array([[excess(run(k)) for k in steps] for run in map(start, seeds)])
        frame = pd.DataFrame({"solver": solver, "schedule": schedule, "steps": steps})
        frame["operations"] = [int(operations(solver, "iterate", n, d, k)) for k in steps]
        frame["excess"] = curves.mean(0)
        if solver == "sgd":
            frame["excess_se"] = curves.std(0, ddof=1) / np.sqrt(runs)
        else:  # each step multiplies the error along an eigenvector by 1 − step · eigenvalue
            remaining = (1 - safe_gd_step(problem) * eigenvalues) ** (
                2.0 * np.array(steps)[:, None]
            )
            frame = frame.assign(theory=remaining @ components, bound=remaining.max(1) * initial)
        frames.append(frame[(frame["excess"] >= FLOOR * initial) | (frame["steps"] == steps[0])])
    table = pd.concat(frames, ignore_index=True).assign(initial=initial)
    table.insert(0, "condition_number", condition_number)
    return table.assign(n=n, d=d)


def elapsed(
    n: int,
    d: int,
    condition_numbers: list[float],
    noise: float,
    max_steps: dict[str, int],
    seed: int,
    repeats: int,
    threads: int,
) -> pd.DataFrame:
    """Tabulate the time of a run of each length that `excess_cost` reports, and of `cholesky`.

    Every step is the same work, so only a curve's shortest and longest runs are timed, and the
    other times are interpolated. Timing every length would put short runs out of order, since they
    differ by less than the noise in a call's fixed cost. Pausing a single run at each length would
    count that fixed cost many times.
    """
    lengths: dict[tuple[float, str, str], list[int]] = {}
    calls: dict[tuple[float, str, str, int], clock.TimedCall] = {}
    with threadpool_limits(threads):
        for condition_number in condition_numbers:
            problem = _problem(n, d, condition_number, noise, seed)
            direct = partial(solve, problem.x, problem.y, method="cholesky")
            lengths[condition_number, "cholesky", "none"] = [0]
            calls[condition_number, "cholesky", "none", 0] = direct
            direct()  # this call and the single steps below load or compile the code
            for (solver, schedule), start in _methods(problem).items():
                start(seed)(1)
                steps = _step_counts(problem, solver, max_steps[solver])
                lengths[condition_number, solver, schedule] = steps
                for k in (steps[0], steps[-1]):
                    calls[condition_number, solver, schedule, k] = partial(_run, start, seed, k)
        times = clock.measure(calls, repeats, "cpu")
    rows = []
    for (condition_number, solver, schedule), steps in lengths.items():
        ends = {k: times[condition_number, solver, schedule, k] for k in (steps[0], steps[-1])}
        rows += [
            {
                "condition_number": condition_number,
                "solver": solver,
                "schedule": schedule,
                "steps": k,
                "operations": int(operations(solver, "iterate" if k else "total", n, d, k)),
                **_interpolate(k, ends),
                "interpolated": k not in ends,
            }
            for k in steps
        ]
    return pd.DataFrame(rows).assign(**clock.timing_columns("cpu", threads, repeats))


def _interpolate(steps: int, ends: dict[int, clock.Times]) -> clock.Times:
    """Interpolate the times at `steps` between those of the shortest and the longest run."""
    times = {}
    for name in ("seconds", "q1", "q3"):
        # In a tiny config even the longest run is all fixed cost, so noise may make it quicker.
        ascending = np.maximum.accumulate([each[name] for each in ends.values()])
        times[name] = float(f"{np.interp(steps, list(ends), ascending):.4g}")
    return times


def _problem(n: int, d: int, condition_number: float, noise: float, seed: int) -> Problem:
    x, y = regression(seed, n, d, noise)
    x *= column_scales(d, condition_number)
    return make_problem(x, y)


def _methods(problem: Problem) -> dict[tuple[str, str], StartRun]:
    """Map each solver and step-size schedule to the function that starts its run."""
    rate, gd_rate = safe_sgd_step(problem), safe_gd_step(problem)
    smallest = _smallest_eigenvalue(problem)

    def decaying(t: np.ndarray) -> np.ndarray:  # tends to the classical 1 / (smallest · t)
        return 1 / (1 / rate + smallest * t)

    return {
        ("gd", "constant"): lambda seed: start_gd(problem, gd_rate),
        ("sgd", "constant"): lambda seed: start_sgd(problem, rate, seed=seed),
        ("sgd", "decaying"): lambda seed: start_sgd(problem, decaying, seed=seed),
        ("sgd", "averaged"): lambda seed: start_sgd(problem, rate, seed=seed, average=True),
    }


def _run(start: StartRun, seed: int, steps: int) -> None:
    start(seed)(steps)


def _smallest_eigenvalue(problem: Problem) -> float:
    return np.linalg.eigvalsh(problem.x.T @ problem.x / len(problem.x))[0]


def _step_counts(problem: Problem, solver: str, max_steps: int) -> list[int]:
    """List the step counts of a curve: the powers of two at which it is worth a point."""
    powers = [2**power for power in range(max_steps.bit_length())]
    if solver == "sgd":  # fewer than d rows cannot determine w
        return powers[min(len(problem.b), max_steps).bit_length() - 1 :]
    # Once gradient descent's bound is below the floor, so is its excess.
    shrink = abs(1 - safe_gd_step(problem) * _smallest_eigenvalue(problem))
    return [k for k in powers if k == 1 or shrink ** (2 * k) >= FLOOR]
