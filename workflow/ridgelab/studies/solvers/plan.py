"""The study's jobs, tables and figures. A grid that cannot run is refused here."""

import math
from collections.abc import Mapping
from typing import Any

from ridgelab.config.fields import suggest
from ridgelab.config.solvers import Solvers, Sweep
from ridgelab.jobs import Figure, Job, Study, condition
from ridgelab.studies.solvers.costs import COSTS, entrants, is_iterative, operations, peak_bytes

INTERPRETER = 2**29  # bytes that Python and the libraries hold
RATE = 1e9  # operations a second, low enough for the run time asked of a cluster
TIMINGS = ["timings", "exponents", "convergence_time", "race", "fastest"]
FIGURES = [
    Figure("solver_cost", "plots.solvers_cost:cost", ["timings", "exponents"]),
    Figure("solver_convergence", "plots.solvers:convergence", ["convergence", "convergence_time"]),
    Figure("solver_map", "plots.solvers_map:fastest", ["fastest", "race"]),
    Figure("solver_unbiased", "plots.solvers:unbiased", ["unbiased"]),
]


def plan(config: Solvers, seed: int, device: str) -> Study:
    sweeps = [_sweep(config, index, seed, device) for index in range(len(config.sweeps))]
    series = [(*case, sweep.vary) for sweep in config.sweeps for case in _cases(sweep)]
    for index, (solver, stage, variable) in enumerate(series):
        if series[index] in series[:index]:
            raise ValueError(
                f"config.solvers.sweeps: two sweeps time the {stage} stage of {solver} against "
                f"{variable}; give all the values in one"
            )
    arguments = {
        "sweeps": sweeps,
        **_convergence(config, seed),
        "race": _race(config, seed, device),
        "unbiased": _unbiased(config, seed),
        "fit": config.fit,
    }
    tables = [*TIMINGS, "convergence", "unbiased", "claims"]
    return Study(
        "solvers", "studies.solvers.summary:summarise", arguments, tables, FIGURES, TIMINGS
    )


def _cases(sweep: Sweep) -> list[tuple[str, str]]:
    return [
        (solver, stage)
        for solver in sweep.solvers
        for stage in sweep.stages
        if stage == "total" or stage in COSTS[solver].stages
    ]


def _sweep(config: Solvers, index: int, seed: int, device: str) -> Job:
    sweep, key = config.sweeps[index], f"sweeps[{index}]"
    _require_known(key, sweep.solvers)
    fixed = {"n": sweep.n, "d": sweep.d, "k": sweep.k}
    sizes = [tuple({**fixed, sweep.vary: value}.values()) for value in sweep.values]
    cases = _cases(sweep)
    n, d, _ = sizes[-1]
    memory = max((peak_bytes(*case, n, d) for case in cases), default=0)
    # Every size's y or A is held throughout, so that the sizes can take turns.
    memory += sum(8 * (d * d if s == "factor" else n) for _, s in cases for n, d, _ in sizes)
    work = config.repeats * sum(operations(*case, *size) for case in cases for size in sizes)
    needs = _needs(config, key, memory, work)
    _require_meaningful(f"config.solvers.{key}", sweep, sizes)
    return condition(
        "solvers",
        "time_solvers",
        f"{'+'.join(sweep.solvers)}_{'+'.join(sweep.stages)}_vs_{sweep.vary}",
        "studies.solvers.sweep:sweep",
        {"cases": cases, "variable": sweep.vary, "sizes": sizes, "seed": seed, "memory": memory}
        | {"repeats": config.repeats, "threads": config.threads},
        device=device,
        threads=config.threads,
        timing=True,
        **needs,
    )


def _require_meaningful(place: str, sweep: Sweep, sizes: list[tuple[int, ...]]) -> None:
    cases = _cases(sweep)
    for solver in sweep.solvers:
        if all(name != solver for name, _ in cases):
            stages = ", ".join([*COSTS[solver].stages, "total"])
            raise ValueError(f"{place}: {solver} has none of these stages; it has {stages}")
    for wanted in sweep.stages:
        if all(stage != wanted for _, stage in cases):
            raise ValueError(f"{place}: none of these solvers has the stage {wanted}")
    for solver, stage in cases:
        direct = not is_iterative(solver)
        if (sweep.vary == "k" and direct) or (sweep.vary == "n" and stage == "factor"):
            raise ValueError(f"{place}: the {stage} stage of {solver} has no {sweep.vary} to vary")
        if direct and stage == "total" and any(n < 2 * d for n, d, _ in sizes):
            raise ValueError(f"{place}: to time all of {solver}, n must be at least twice d")


def _convergence(config: Solvers, seed: int) -> dict[str, Any]:
    section = config.convergence
    n, d, numbers = section.n, section.d, section.condition_numbers
    most = {"gd": section.gd_steps, "sgd": section.sgd_steps}
    shared = {"n": n, "d": d, "noise": config.noise, "most": most, "seed": seed}
    memory = peak_bytes("qr", "total", n, d) + 8 * n * d * len(numbers)
    work = 6 * sum(operations(solver, "iterate", n, d, k) for solver, k in most.items())
    curves = [
        condition(
            "solvers",
            "trace_convergence",
            f"convergence_condition={number:.12g}",
            "studies.solvers.convergence:excess_cost",
            {**shared, "condition_number": number, "runs": section.runs},
            **_needs(config, "convergence", memory, work * section.runs),
        )
        for number in numbers
    ]
    times = condition(
        "solvers",
        "time_convergence",
        "convergence_time",
        "studies.solvers.convergence:elapsed",
        {**shared, "condition_numbers": numbers}
        | {"repeats": config.repeats, "threads": config.threads},
        threads=config.threads,
        timing=True,
        **_needs(config, "convergence", memory, work * len(numbers) * config.repeats),
    )
    return {"convergence": curves, "convergence_time": times}


def _race(config: Solvers, seed: int, device: str) -> Job:
    race = config.race
    _require_known("race", race.solvers)
    if all(map(is_iterative, race.solvers)):
        raise ValueError("config.solvers.race: include a direct solver, so that each cell is won")
    cells = [(n, d) for n in race.n for d in race.d if n >= 2 * d]
    runs = [
        (solver, "total", n, d)
        for n, d in cells
        for solver in entrants(race.solvers, n, d, race.max_operations)
    ]
    memory = max(
        peak_bytes(*run) + 8 * run[2] * run[3] * len(race.condition_numbers) for run in runs
    )
    work = sum(operations(*run) for run in runs) * race.repeats * len(race.condition_numbers)
    return condition(
        "solvers",
        "race_solvers",
        "race",
        "studies.solvers.race:race",
        race.model_dump(exclude={"n", "d"})
        | {"cells": cells, "noise": config.noise, "seed": seed}
        | {"threads": config.threads, "memory": memory},
        device=device,
        threads=config.threads,
        timing=True,
        **_needs(config, "race", memory, work),
    )


def _unbiased(config: Solvers, seed: int) -> Job:
    section = config.unbiased
    memory = 8 * ((4 * section.n + 3 * section.trials) * section.d + max(section.samples))
    work = section.trials * operations("sgd", "iterate", section.n, section.d, sum(section.samples))
    return condition(
        "solvers",
        "sample_gradients",
        "unbiased",
        "studies.solvers.unbiased:gradient_error",
        {**dict(section), "noise": config.noise, "seed": seed},
        **_needs(config, "unbiased", memory, work),
    )


def _require_known(key: str, solvers: list[str]) -> None:
    for solver in solvers:
        if solver not in COSTS:
            hint = suggest(solver, list(COSTS))
            raise ValueError(f"config.solvers.{key}.solvers: unknown value {solver!r}; {hint}")


def _needs(config: Solvers, key: str, memory: int, work: float) -> Mapping[str, int]:
    size = memory + INTERPRETER
    if size > config.memory_gib * 2**30:
        raise ValueError(
            f"config.solvers.{key}: needs {size / 2**30:,.1f} GiB of memory, but "
            f"solvers.memory_gib is {config.memory_gib:g}; use smaller sizes, or raise the limit"
        )
    # A further GiB is for torch, which only a CUDA job loads.
    return {"mem_mb": math.ceil(size / 1e6) + 1024, "minutes": 10 + math.ceil(work / RATE / 60)}
