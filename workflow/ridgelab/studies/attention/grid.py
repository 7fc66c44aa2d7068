"""The jobs of the study of linear attention. Each rule in `rules/attention.smk` has a function."""

import math

from ridgelab.studies.attention.config import Attention
from ridgelab.studies.calls import Call, Setup

# How much one core does in a second, with a wide margin.
_VALUES = 2e6  # numbers drawn and passed over
_OPERATIONS = 1e9  # of dense linear algebra


def exact(setup: Setup) -> Call:
    attention = setup.config.section(Attention)
    setting, sizes = attention.setting, sorted(attention.pool_sizes)
    for_ridge = 1e5 * setting.dim * setting.points / _OPERATIONS * min(setting.dim, 200)
    return _call(
        setup,
        "exact:against_pool_size",
        {**dict(setting), "pool_sizes": sizes},
        megabytes=4e-6 * setting.dim * sizes[-1],
        seconds=for_ridge + setting.dim * sum(sizes) / _VALUES,
    )


def sampled(setup: Setup) -> Call:
    attention = setup.config.section(Attention)
    setting, prompts = attention.setting, attention.sampled.prompts
    sizes = sorted(attention.pool_sizes)[:: attention.sampled.every]
    return _call(
        setup,
        "sampled:against_pool_size",
        {**dict(setting), "pool_sizes": sizes, "prompts": prompts},
        megabytes=setting.dim * (4e-6 * sizes[-1] + 0.06 * setting.points) + 4e-5 * prompts,
        seconds=setting.dim * (sum(sizes) + 2 * len(sizes) * prompts * setting.points) / _VALUES,
    )


def gap(setup: Setup) -> Call:
    section = setup.config.section(Attention).gap
    dims, ratios = sorted(section.dims), sorted(section.tasks_per_dim)
    operations = section.pools * sum(dim**3 * (20 + ratio) for dim in dims for ratio in ratios)
    return _call(
        setup,
        "exact:against_tasks",
        {**dict(section), "dims": dims, "tasks_per_dim": ratios},
        megabytes=4e-6 * ratios[-1] * dims[-1] ** 2,
        seconds=operations / _OPERATIONS + 0.01 * section.pools * len(dims) * len(ratios),
    )


def descent(setup: Setup) -> Call:
    section = setup.config.section(Attention).descent
    ratios = sorted(section.prompts_per_dim_squared)
    return _call(
        setup,
        "descent:against_prompts",
        {**dict(section), "prompts_per_dim_squared": ratios},
        megabytes=3e-5 * section.features,
        seconds=section.repeats * (sum(ratios) * section.dim**6 / _OPERATIONS + 0.01 * len(ratios)),
    )


def summary(setup: Setup) -> Call:
    parts = {each.__name__: each(setup) for each in (exact, sampled, gap, descent)}
    return Call("studies.attention.summary:summarise", parts)


def _call(
    setup: Setup, function: str, arguments: dict[str, object], megabytes: float, seconds: float
) -> Call:
    """Describe a job, from generous estimates of its memory and time."""
    return Call(
        f"studies.attention.{function}",
        {**arguments, "seed": setup.config.seed},
        mem_mb=1500 + math.ceil(megabytes),
        minutes=10 + math.ceil(seconds / 60),
    )
