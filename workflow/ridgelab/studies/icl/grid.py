"""The jobs of the in-context study. Each rule in `rules/icl.smk` has a function here.

A pool is a fixed set of M tasks (weight vectors). A setting is a dimension, a prompt length and a
noise variance. A condition is one setting with one pool size.
"""

import math
from typing import Any

from ridgelab.config import Setting
from ridgelab.studies import cost
from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.entries import Estimator
from ridgelab.studies.icl.config import Icl
from ridgelab.studies.transformer.config import Transformer

_FEWEST_PROMPTS = 1024  # a large pool never gets fewer, unless the config asks for fewer


def pools(setup: Setup) -> list[Call]:
    """List the jobs that draw task pools, for this study and for the transformer study."""
    seed, icl, transformer = (
        setup.config.seed,
        setup.config.section(Icl),
        setup.config.section(Transformer),
    )
    shapes = [(each.dim, size, icl.pools) for each in icl.settings for size in icl.pool_sizes]
    sizes = [size for size in transformer.pool_sizes if size != "gaussian"]
    shapes += [(transformer.setting.dim, size, 1) for size in sizes]
    return [pools_of(*shape, seed) for shape in dict.fromkeys(shapes)]


def conditions(setup: Setup) -> list[Call]:
    """List the jobs that score the estimators: one for each setting and pool size."""
    icl = setup.config.section(Icl)
    sizes = sorted(icl.pool_sizes)
    return [_condition(setup, setting, size) for setting in icl.settings for size in sizes]


def summary(setup: Setup) -> Call:
    return Call("studies.icl.summary:summarise", {"conditions": conditions(setup)})


def pools_of(dim: int, size: int, count: int, seed: int) -> Call:
    """Describe the job that draws `count` independent pools, each of `size` tasks."""
    return Call(
        "icl.pools:draw_pools",
        {"dim": dim, "size": size, "pools": count, "seed": seed},
        name=f"D{dim}_M{size}",
        mem_mb=500 + 10 * count * size * dim // 10**6,
        minutes=5,
    )


def _prompts(config: Icl, size: int) -> int:
    """Choose the number of prompts for a pool of `size` tasks.

    The cost of dMMSE, which averages over the whole pool, grows as M. So for M above `taper_above`,
    the number of prompts falls as 1 / √M.
    """
    share = min(1.0, math.sqrt((config.taper_above or size) / size))
    return min(config.prompts, max(_FEWEST_PROMPTS, round(config.prompts * share)))


def _condition(setup: Setup, setting: Setting, size: int) -> Call:
    config, icl = setup.config, setup.config.section(Icl)
    tasks, prompts = pools_of(setting.dim, size, icl.pools, config.seed), _prompts(icl, size)
    work = cost.estimate(setting, 2 * icl.pools * prompts, icl.estimators, size)  # 2 distributions
    user_models = sum(entry.replicates for entry in icl.estimators if entry.code)
    # On one machine, a small condition finishes on the CPU in less time than a GPU takes to start.
    free_choice = not setup.on_cluster and config.device == config.backend == "auto"
    device = "cpu" if free_choice and not (user_models or work.worth_a_card) else setup.device
    threads = work.threads(device)
    return Call(
        "studies.icl.condition:evaluate_condition",
        {
            "setting": dict(setting),
            "pools": tasks,
            "prompts": prompts,
            "estimators": [_entry(each, setting, size, icl.pools) for each in icl.estimators],
            "seed": config.seed,
            "backend": config.backend,
        },
        name=f"{setting.label}_M{size}",
        device=device,
        cpu_fallback=setup.allows_cpu_fallback and user_models > 0,
        threads=threads,
        mem_mb=tasks.mem_mb
        + cost.LIBRARIES_MB[device]
        + setting.points * setting.dim // 40
        + 2000 * bool(user_models),
        minutes=10 + 60 * user_models + work.minutes(device, threads),
    )


def _entry(estimator: Estimator, setting: Setting, size: int, pools: int) -> dict[str, Any]:
    """Describe an estimator for a job, with the user's input files for each pool and replicate."""
    fields = {**dict(setting), "M": size}
    return estimator.for_job(
        [estimator.files_of_replicates("icl", **fields, pool=index) for index in range(pools)]
    )
