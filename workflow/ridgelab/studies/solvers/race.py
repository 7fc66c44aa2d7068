"""The race: time each solver until it reaches an accuracy, over a grid of n rows and d columns.

An accuracy is a relative error ‖X(w − w*)‖ / ‖Xw*‖, where w* is the exact solution. An iterative
solver is timed at about the fewest steps that reach the accuracy.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache, partial

import pandas as pd
from threadpoolctl import threadpool_limits

from ridgelab.solvers.arrays import Array
from ridgelab.solvers.iterative import ConvergenceWarning
from ridgelab.solvers.problem import Solution
from ridgelab.solvers.solve import solve
from ridgelab.studies.solvers import clock
from ridgelab.studies.solvers.costs import entrants, is_iterative, operations
from ridgelab.studies.solvers.data import column_scales, regression
from ridgelab.studies.solvers.fastest import TIE_FACTOR

PATIENCE = 0.01  # seconds that an iterative solver gets, however quick the direct ones are
RESOLUTION = TIE_FACTOR  # the steps found are within this factor of a number that is too few

# Makes one call with a number of steps, and returns its relative error and its seconds.
Attempt = Callable[[int], tuple[float, float]]
Entry = tuple[float, float, str]  # a condition number, an accuracy and a solver


def race(
    cells: list[tuple[int, int]],
    solvers: list[str],
    accuracies: list[float],
    condition_numbers: list[float],
    *,
    max_operations: float,
    noise: float,
    seed: int,
    repeats: int,
    threads: int,
    memory: int,
    device: str,
) -> pd.DataFrame:
    """Run the race: a row for each (n, d) of `cells`, condition number, accuracy and solver."""
    clock.require_memory(memory, device)
    rows = []
    with threadpool_limits(threads), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the race measures errors itself
        small = [clock.on_device(values, device) for values in regression(seed, 64, 4, noise)]
        for solver in solvers:  # the warm-up: loads, or compiles, the code
            solve(*small, method=solver, steps=8)
        for n, d in cells:
            x, y = (clock.on_device(values, device) for values in regression(seed, n, d, noise))
            running = entrants(solvers, n, d, max_operations)
            results = _race_at_one_size(
                x, y, running, accuracies, condition_numbers, seed, repeats, device
            )
            rows += [
                {
                    "n": n,
                    "d": d,
                    "condition_number": condition_number,
                    "accuracy": accuracy,
                    "solver": solver,
                }
                | results.get((condition_number, accuracy, solver), {"outcome": "not run"})
                for condition_number in condition_numbers
                for accuracy in accuracies
                for solver in solvers
            ]
    columns = ["n", "d", "condition_number", "accuracy", "solver", "outcome", "steps"]
    table = pd.DataFrame(rows, columns=[*columns, "seconds", "q1", "q3"])
    return table.assign(**clock.timing_columns(device, threads, repeats))


def fewest_steps(attempt: Attempt, accuracy: float, limit: float, first: int = 1) -> int | None:
    """Find about the fewest steps that reach `accuracy`, by growing from `first` and bisecting.

    The result is None if a call diverges, or takes over `limit` seconds and still misses the
    accuracy.
    """
    low, high = 0, first
    while not attempt(high)[0] <= accuracy:
        error, seconds = attempt(high)
        if seconds > limit or not math.isfinite(error):
            return None
        # A call takes a fixed time plus a time for each step. Aiming just past the limit shows,
        # in one long call, whether to give up. Short calls predict poorly, so the growth is capped.
        fixed = attempt(1)[1]
        growth = (1.1 * limit - fixed) / (seconds - fixed) if seconds > fixed else math.inf
        low, high = high, math.ceil(high * min(max(growth, RESOLUTION), 8))
    while high > max(low + 1, RESOLUTION * low):
        middle = max(math.isqrt(max(low, 1) * high), low + 1)
        low, high = (low, middle) if attempt(middle)[0] <= accuracy else (middle, high)
    return high


def _race_at_one_size(
    unscaled: Array,
    y: Array,
    solvers: list[str],
    accuracies: list[float],
    condition_numbers: list[float],
    seed: int,
    repeats: int,
    device: str,
) -> dict[Entry, dict[str, object]]:
    """Return the outcome, steps and times of each entry, on one X and y."""
    # Scaling the columns changes neither the fitted values nor a direct solver's work. So the
    # exact answer is found, and the direct solvers are timed, once, on the unscaled columns.
    direct = [solver for solver in solvers if not is_iterative(solver)]
    cheapest = min(direct, key=lambda solver: operations(solver, "total", *unscaled.shape))
    began = clock.now(device)
    best = solve(unscaled, y, method=cheapest).coefficients
    limit = max(TIE_FACTOR * (clock.now(device) - began), PATIENCE)  # the slowest tie
    fitted = unscaled @ best
    results: dict[Entry, dict[str, object]] = {}
    calls: dict[str | Entry, clock.TimedCall] = {
        name: partial(solve, unscaled, y, method=name) for name in direct
    }
    # A step takes as long at every condition number, so a search starts at the most steps so far.
    tried = {solver: [1] for solver in solvers}
    for condition_number in condition_numbers:
        x = unscaled * clock.on_device(column_scales(unscaled.shape[1], condition_number), device)
        for solver in filter(is_iterative, solvers):
            call = partial(solve, x, y, method=solver, tolerance=0, seed=seed)
            attempt = cache(partial(_attempt, call, x, fitted, device, tried[solver]))
            first = max(tried[solver])
            for accuracy in accuracies:
                steps = fewest_steps(attempt, accuracy, limit, first)
                outcome = "reached" if steps else "gave up"
                results[condition_number, accuracy, solver] = {"outcome": outcome, "steps": steps}
                if steps:
                    calls[condition_number, accuracy, solver] = partial(call, steps=steps)
    for key, times in clock.measure(calls, repeats, device).items():
        if isinstance(key, tuple):
            results[key] |= times
        else:  # a direct solver, whose one time serves every entry
            for condition_number in condition_numbers:
                results |= {
                    (condition_number, a, key): {"outcome": "reached", **times} for a in accuracies
                }
    return results


def _attempt(
    call: Callable[..., Solution],
    x: Array,
    fitted: Array,
    device: str,
    tried: list[int],
    steps: int,
) -> tuple[float, float]:
    """Solve with this many steps, add them to `tried`, and return the error and the seconds."""
    tried.append(steps)
    began = clock.now(device)
    w = call(steps=steps).coefficients
    seconds = clock.now(device) - began
    residual = x @ w - fitted
    return math.sqrt((residual @ residual) / (fitted @ fitted)), seconds
