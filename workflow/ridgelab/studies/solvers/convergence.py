"""How the excess cost c(w) − c(w*) falls with steps, operations and seconds."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ridgelab.solvers import gd, sgd
from ridgelab.solvers.iterative import Run
from ridgelab.solvers.problem import Problem, make_problem
from ridgelab.solvers.solve import solve
from ridgelab.streams import stream
from ridgelab.studies.solvers import clock
from ridgelab.studies.solvers.costs import operations
from ridgelab.studies.solvers.data import column_scales, regression

# Rows below this share of the excess at w = 0 are dropped, since rounding would show in their
# digits.
FLOOR = 1e-12

Methods = dict[tuple[str, str], Callable[[int], Run]]  # (solver, schedule) to a run from a seed


def excess_cost(
    n: int,
    d: int,
    condition_number: float,
    noise: float,
    most: dict[str, int],
    runs: int,
    seed: int,
) -> pd.DataFrame:
    """The excess at each power of two of steps up to `most[solver]`; for SGD, the mean of runs."""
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
        steps = _steps(problem, solver, most[solver])
        seeds = stream(seed, "runs").integers(2**63, size=runs if solver == "sgd" else 1)
        curves = np.array([[excess(run(k)) for k in steps] for run in map(start, seeds)])
        frame = pd.DataFrame({"solver": solver, "schedule": schedule, "steps": steps})
        frame["operations"] = [int(operations(solver, "iterate", n, d, k)) for k in steps]
        frame["excess"] = curves.mean(0)
        if solver == "sgd":
            frame["excess_se"] = curves.std(0, ddof=1) / np.sqrt(runs)
        else:  # each step multiplies the error along an eigenvector by 1 − ηλ
            left = (1 - gd.safe_step(problem) * eigenvalues) ** (2.0 * np.array(steps)[:, None])
            frame = frame.assign(theory=left @ components, bound=left.max(1) * initial)
        frames.append(frame[(frame["excess"] >= FLOOR * initial) | (frame["steps"] == steps[0])])
    table = pd.concat(frames, ignore_index=True).assign(initial=initial)
    table.insert(0, "condition_number", condition_number)
    return table.assign(n=n, d=d)


def elapsed(
    n: int,
    d: int,
    condition_numbers: list[float],
    noise: float,
    most: dict[str, int],
    seed: int,
    repeats: int,
    threads: int,
) -> pd.DataFrame:
    """The time of a run of each length that `excess_cost` reports, and of a `cholesky` solve.

    Every step is the same work, so a curve's shortest and longest runs are timed, and the others
    lie on the line between. Short runs differ by less than the noise in their fixed cost, so timed
    apart they would be out of order. One run, paused at each length, would add up those costs.
    """
    lengths: dict[tuple[float, str, str], list[int]] = {}
    calls: dict[tuple[float, str, str, int], clock.Call] = {}
    with threadpool_limits(threads):
        for condition_number in condition_numbers:
            problem = _problem(n, d, condition_number, noise, seed)
            direct = partial(solve, problem.x, problem.y, method="cholesky")
            lengths[condition_number, "cholesky", "none"] = [0]
            calls[condition_number, "cholesky", "none", 0] = direct
            direct()  # this call and the single steps below load or compile the code
            for (solver, schedule), start in _methods(problem).items():
                start(seed)(1)
                steps = _steps(problem, solver, most[solver])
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
                **_between(k, ends),
                "interpolated": k not in ends,
            }
            for k in steps
        ]
    return pd.DataFrame(rows).assign(**clock.setting("cpu", threads, repeats))


def _between(steps: int, ends: dict[int, dict[str, float]]) -> dict[str, float]:
    """The median and quartiles at `steps`, from those of the shortest and the longest run."""
    times = {}
    for name in ("seconds", "q1", "q3"):
        # In a tiny config even the longest run is all fixed cost, and noise may put it first.
        ascending = np.maximum.accumulate([each[name] for each in ends.values()])
        times[name] = float(f"{np.interp(steps, list(ends), ascending):.4g}")
    return times


def _problem(n: int, d: int, condition_number: float, noise: float, seed: int) -> Problem:
    x, y = regression(seed, n, d, noise)
    x *= column_scales(d, condition_number)
    return make_problem(x, y)


def _methods(problem: Problem) -> Methods:
    rate, gd_rate = sgd.safe_step(problem), gd.safe_step(problem)
    smallest = _smallest_eigenvalue(problem)

    def decaying(t: np.ndarray) -> np.ndarray:  # tends to 1/(μt), the classical choice
        return 1 / (1 / rate + smallest * t)

    return {
        ("gd", "constant"): lambda seed: gd.start(problem, gd_rate),
        ("sgd", "constant"): lambda seed: sgd.start(problem, rate, seed=seed),
        ("sgd", "decaying"): lambda seed: sgd.start(problem, decaying, seed=seed),
        ("sgd", "averaged"): lambda seed: sgd.start(problem, rate, seed=seed, average=True),
    }


def _run(start: Callable[[int], Run], seed: int, steps: int) -> None:
    start(seed)(steps)


def _smallest_eigenvalue(problem: Problem) -> float:
    return np.linalg.eigvalsh(problem.x.T @ problem.x / len(problem.x))[0]


def _steps(problem: Problem, solver: str, most: int) -> list[int]:
    powers = [2**power for power in range(most.bit_length())]
    if solver == "sgd":  # fewer than d rows cannot fix w
        return powers[min(len(problem.b), most).bit_length() - 1 :]
    # Once gradient descent's bound is below the floor, so is its excess.
    shrink = abs(1 - gd.safe_step(problem) * _smallest_eigenvalue(problem))
    return [k for k in powers if k == 1 or shrink ** (2 * k) >= FLOOR]
