"""Time solvers, whole and stage by stage, against the rows n, the columns d or the steps k."""

import itertools
import math
import warnings
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ridgelab.solvers.descent import start_gd, start_sgd
from ridgelab.solvers.iterative import ConvergenceWarning
from ridgelab.solvers.normal import factor_cholesky, factor_inverse, gram
from ridgelab.solvers.problem import Problem, make_problem
from ridgelab.solvers.solve import solve
from ridgelab.streams import stream
from ridgelab.studies.solvers import clock
from ridgelab.studies.solvers.costs import is_iterative

# What the stages `factor` and `iterate` call, for each solver that has them.
FACTORS = {"inverse": factor_inverse, "cholesky": factor_cholesky}
LOOPS = {
    "gd": lambda problem, step_size, seed: start_gd(problem, step_size),
    "sgd": lambda problem, step_size, seed: start_sgd(problem, step_size, seed=seed),
}


def sweep(
    cases: list[tuple[str, str]],
    variable: str,
    sizes: list[tuple[int, int, int]],
    *,
    seed: int,
    repeats: int,
    threads: int,
    memory: int,
    device: str,
    total_repeats: int | None = None,
) -> pd.DataFrame:
    """Time each (solver, stage) of `cases` at each (n, d, k) of `sizes`, which ascend.

    Each is timed `repeats` times. A whole call is timed `total_repeats` times, if that is given.
    """
    clock.require_memory(memory, device)
    rng = stream(seed, "sweep")
    with_x = any(stage != "factor" for _, stage in cases)
    # Every X is a view of one buffer, so all sizes take turns in the memory of the largest.
    # The values do not affect the time, and uniform ones are the quickest to draw.
    values = rng.random(with_x * math.prod(sizes[-1][:2]))
    values -= 0.5
    buffer = clock.on_device(values, device)
    calls = {}
    for n, d, k in sizes:
        if with_x:
            x = buffer[: n * d].reshape(n, d)
            problem = make_problem(x, x.sum(1))
        for solver, stage in cases:
            if stage == "factor":
                a = clock.on_device(_positive_definite(rng, d), device)
                call: clock.TimedCall = partial(FACTORS[solver], a)
            else:
                call = _stage_call(solver, stage, problem, k)
            calls[solver, stage, n, d, k] = call
    rounds = {stage: repeats for _, stage in cases} | {"total": total_repeats or repeats}
    times: dict[tuple[str, str, int, int, int], clock.Times] = {}
    with threadpool_limits(threads), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the answers are not used
        for case in cases:  # the warm-up: loads, or compiles, the code
            calls[*case, *sizes[0]]()
        for count in set(rounds.values()):
            keys = [(*case, *size) for case in cases if rounds[case[1]] == count for size in sizes]
            times |= clock.measure({key: calls[key] for key in keys}, count, device)
    rows = [
        {
            "solver": solver,
            "stage": stage,
            "variable": variable,
            "n": None if stage == "factor" else n,
            "d": d,
            "k": k if is_iterative(solver) else None,
            **times[solver, stage, n, d, k],
        }
        for solver, stage in cases
        for n, d, k in sizes
    ]
    table = pd.DataFrame(rows).assign(**clock.timing_columns(device, threads, repeats))
    return table.assign(repeats=table["stage"].map(rounds))


def _stage_call(solver: str, stage: str, problem: Problem, k: int) -> clock.TimedCall:
    if stage == "gram":
        return partial(gram, problem)
    step_size = 1 / problem.longest_row  # stable for either iterative solver
    # Each call gets a new seed, or SGD would find its rows in the cache.
    seeds = itertools.count()
    if stage == "iterate":
        return lambda: LOOPS[solver](problem, step_size, next(seeds))(k)
    call = partial(solve, problem.x, problem.y, method=solver, steps=k, step_size=step_size)
    return lambda: call(tolerance=0, seed=next(seeds))


def _positive_definite(rng: np.random.Generator, d: int) -> np.ndarray:
    """Make the dense positive definite matrix I + vvᵀ, which takes only O(d²) time."""
    v = rng.standard_normal(d) / math.sqrt(d)
    a = np.outer(v, v)
    a.flat[:: d + 1] += 1
    return a
