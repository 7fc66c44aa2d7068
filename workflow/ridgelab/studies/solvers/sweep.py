"""Time solvers, whole and stage by stage, against one of n, d and k."""

import itertools
import math
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ridgelab.solvers import cholesky, gd, inverse, normal, sgd
from ridgelab.solvers.iterative import ConvergenceWarning
from ridgelab.solvers.problem import Problem, make_problem
from ridgelab.solvers.solve import solve
from ridgelab.streams import stream
from ridgelab.studies.solvers import clock
from ridgelab.studies.solvers.costs import is_iterative

FACTORS = {"inverse": inverse.factor, "cholesky": cholesky.factor}
LOOPS = {
    "gd": lambda problem, step_size, seed: gd.start(problem, step_size),
    "sgd": lambda problem, step_size, seed: sgd.start(problem, step_size, seed=seed),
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
    """A row for each (solver, stage) of `cases` at each (n, d, k) of `sizes`, which ascend.

    Whole calls are timed `total_repeats` times, if that is given.
    """
    clock.require_memory(memory, device)
    rng = stream(seed, "sweep")
    with_x = any(stage != "factor" for _, stage in cases)
    # Every X is a view of one buffer, so that all sizes can take turns in the memory of one.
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
                call: clock.Call = partial(FACTORS[solver], a)
            else:
                call = _stage_call(solver, stage, problem, k)
            calls[solver, stage, n, d, k] = call
    rounds = {stage: repeats for _, stage in cases} | {"total": total_repeats or repeats}
    times: dict[Any, dict[str, float]] = {}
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
    table = pd.DataFrame(rows).assign(**clock.setting(device, threads, repeats))
    return table.assign(repeats=table["stage"].map(rounds))


def _stage_call(solver: str, stage: str, problem: Problem, k: int) -> clock.Call:
    if stage == "gram":
        return partial(normal.gram, problem)
    step_size = 1 / problem.longest_row  # stable for either iterative solver
    # Each call gets a new seed, or SGD would find its rows in the cache.
    seeds = itertools.count()
    if stage == "iterate":
        return lambda: LOOPS[solver](problem, step_size, next(seeds))(k)
    options: dict[str, Any] = {"steps": k, "step_size": step_size, "tolerance": 0}
    return lambda: solve(problem.x, problem.y, method=solver, seed=next(seeds), **options)


def _positive_definite(rng: np.random.Generator, d: int) -> np.ndarray:
    """A dense positive definite matrix, I + vvᵀ, which takes only O(d²) to make."""
    v = rng.standard_normal(d) / math.sqrt(d)
    a = np.outer(v, v)
    a.flat[:: d + 1] += 1
    return a
