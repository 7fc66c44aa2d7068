"""The jobs of the solver study, with a function for each rule in `rules/solvers.smk`.

Settings that cannot run raise ValueError here, before any job starts.
X has n rows and d columns, and an iterative solver takes k steps. A sweep varies one of the three.
"""

import math
from typing import TypedDict

from ridgelab.names import suggest
from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.solvers.config import Solvers, Sweep
from ridgelab.studies.solvers.costs import COSTS, entrants, is_iterative, operations, peak_bytes

_INTERPRETER_BYTES = 2**29  # the memory that Python and the libraries hold
_OPERATIONS_PER_SECOND = 1e9  # low on purpose, so that a job asks a cluster for enough time


class _Resources(TypedDict):
    mem_mb: int
    minutes: int


def sweeps(setup: Setup) -> list[Call]:
    """List the timing jobs, one for each sweep."""
    config = setup.config.section(Solvers)
    calls = [_sweep(setup, index) for index in range(len(config.sweeps))]
    series = [(*case, sweep.vary) for sweep in config.sweeps for case in _cases(sweep)]
    for index, (solver, stage, variable) in enumerate(series):
        if series[index] in series[:index]:
            raise ValueError(
                f"config.solvers.sweeps: two sweeps time the {stage} stage of {solver} against "
                f"{variable}; give all the values in one"
            )
    return calls


def convergence(setup: Setup) -> list[Call]:
    """List the jobs that follow the excess cost, one for each condition number."""
    section = setup.config.section(Solvers).convergence
    problem, resources = _convergence_problem(setup, section.runs)
    return [
        Call(
            "studies.solvers.convergence:excess_cost",
            {**problem, "condition_number": number, "runs": section.runs},
            name=f"{number:.12g}",
            **resources,
        )
        for number in section.condition_numbers
    ]


def convergence_time(setup: Setup) -> Call:
    config = setup.config.section(Solvers)
    numbers = config.convergence.condition_numbers
    problem, resources = _convergence_problem(setup, len(numbers) * config.repeats)
    timing = {"repeats": config.repeats, "threads": config.threads}
    return Call(
        "studies.solvers.convergence:elapsed",
        {**problem, "condition_numbers": numbers, **timing},
        threads=config.threads,
        **resources,
    )


def race(setup: Setup) -> Call:
    config = setup.config.section(Solvers)
    section = config.race
    _require_known("race", section.solvers)
    if all(map(is_iterative, section.solvers)):
        raise ValueError("config.solvers.race: include a direct solver, so that each cell is won")
    cells = [(n, d) for n in section.n for d in section.d if n >= 2 * d]
    runs = [
        (solver, n, d)
        for n, d in cells
        for solver in entrants(section.solvers, n, d, section.max_operations)
    ]
    problems = len(section.condition_numbers)
    memory = max(peak_bytes(name, "total", n, d) + 8 * n * d * problems for name, n, d in runs)
    work = section.repeats * problems * sum(operations(name, "total", n, d) for name, n, d in runs)
    return Call(
        "studies.solvers.race:race",
        section.model_dump(exclude={"n", "d"})
        | {"cells": cells, "noise": config.noise, "seed": setup.config.seed}
        | {"threads": config.threads, "memory": memory},
        device=device(setup),
        threads=config.threads,
        **_resources(config, "race", memory, work),
    )


def unbiased(setup: Setup) -> Call:
    config = setup.config.section(Solvers)
    section = config.unbiased
    memory = 8 * ((4 * section.n + 3 * section.trials) * section.d + max(section.samples))
    work = section.trials * operations("sgd", "iterate", section.n, section.d, sum(section.samples))
    return Call(
        "studies.solvers.unbiased:gradient_error",
        {**dict(section), "noise": config.noise, "seed": setup.config.seed},
        **_resources(config, "unbiased", memory, work),
    )


def paths(setup: Setup) -> Call:
    config = setup.config.section(Solvers)
    section = config.paths
    work = operations("gd", "iterate", section.n, 2, section.gd_steps) + 8 * section.sgd_steps
    return Call(
        "studies.solvers.paths:trace",
        {**dict(section), "noise": config.noise, "seed": setup.config.seed},
        **_resources(config, "paths", 100 * section.n, work),
    )


def summary(setup: Setup) -> Call:
    arguments = {"sweeps": sweeps(setup), "fit": dict(setup.config.section(Solvers).fit)}
    return Call("studies.solvers.summary:of_sweeps", arguments)


def convergence_summary(setup: Setup) -> Call:
    arguments = {"curves": convergence(setup), "times": convergence_time(setup)}
    return Call("studies.solvers.summary:of_convergence", arguments)


def race_summary(setup: Setup) -> Call:
    return Call("studies.solvers.summary:of_race", {"race": race(setup)})


def device(setup: Setup) -> str:
    """Choose the device of the sweeps and the race: the CPU, unless the config says `cuda`.

    `auto` does not choose a GPU, which at the default sizes would only time its kernel launches.
    """
    asked = setup.config.section(Solvers).device or setup.config.device
    return "cuda" if asked == "cuda" else "cpu"


def _cases(sweep: Sweep) -> list[tuple[str, str]]:
    """List the (solver, stage) pairs that a sweep times."""
    return [
        (solver, stage)
        for solver in sweep.solvers
        for stage in sweep.stages
        if stage == "total" or stage in COSTS[solver].stages
    ]


def _sweep(setup: Setup, index: int) -> Call:
    config = setup.config.section(Solvers)
    sweep, key = config.sweeps[index], f"sweeps[{index}]"
    _require_known(key, sweep.solvers)
    fixed = {"n": sweep.n, "d": sweep.d, "k": sweep.k}
    sizes = [tuple({**fixed, sweep.vary: value}.values()) for value in sweep.values]
    cases = _cases(sweep)
    n, d, _ = sizes[-1]
    memory = max((peak_bytes(*case, n, d) for case in cases), default=0)
    # Every size's y or A is held throughout, so that the sizes can take turns.
    memory += sum(8 * (d * d if s == "factor" else n) for _, s in cases for n, d, _ in sizes)
    rounds = max(config.repeats, config.total_repeats or 0)
    work = rounds * sum(operations(*case, *size) for case in cases for size in sizes)
    resources = _resources(config, key, memory, work)
    _require_meaningful(f"config.solvers.{key}", sweep, sizes)
    return Call(
        "studies.solvers.sweep:sweep",
        {"cases": cases, "variable": sweep.vary, "sizes": sizes, "seed": setup.config.seed}
        | {"memory": memory, "repeats": config.repeats, "threads": config.threads}
        | {"total_repeats": config.total_repeats},
        name=f"{'+'.join(sweep.solvers)}_{'+'.join(sweep.stages)}_vs_{sweep.vary}",
        device=device(setup),
        threads=config.threads,
        **resources,
    )


def _require_meaningful(place: str, sweep: Sweep, sizes: list[tuple[int, ...]]) -> None:
    """Refuse a sweep whose solvers, stages and sizes do not go together."""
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


def _convergence_problem(setup: Setup, runs: int) -> tuple[dict[str, object], _Resources]:
    """Return the arguments that the curves and their timing share, and the resources of `runs`."""
    config = setup.config.section(Solvers)
    section = config.convergence
    n, d, max_steps = section.n, section.d, {"gd": section.gd_steps, "sgd": section.sgd_steps}
    memory = peak_bytes("qr", "total", n, d) + 8 * n * d * len(section.condition_numbers)
    work = 6 * runs * sum(operations(solver, "iterate", n, d, k) for solver, k in max_steps.items())
    problem = {
        "n": n,
        "d": d,
        "noise": config.noise,
        "max_steps": max_steps,
        "seed": setup.config.seed,
    }
    return problem, _resources(config, "convergence", memory, work)


def _require_known(key: str, solvers: list[str]) -> None:
    for solver in solvers:
        if solver not in COSTS:
            hint = suggest(solver, list(COSTS))
            raise ValueError(f"config.solvers.{key}.solvers: unknown value {solver!r}; {hint}")


def _resources(config: Solvers, key: str, memory: int, work: float) -> _Resources:
    """Size a job from its bytes and operations, and refuse one that is over the memory limit."""
    size = memory + _INTERPRETER_BYTES
    if size > config.memory_gib * 2**30:
        raise ValueError(
            f"config.solvers.{key}: needs {size / 2**30:,.1f} GiB of memory, but "
            f"solvers.memory_gib is {config.memory_gib:g}; use smaller sizes, or raise the limit"
        )
    # A further GiB is for torch, which only a CUDA job loads.
    mem_mb = math.ceil(size / 1e6) + 1024
    return {"mem_mb": mem_mb, "minutes": 10 + math.ceil(work / _OPERATIONS_PER_SECOND / 60)}
