"""The jobs of the in-context study. Each rule in `rules/icl.smk` has a function here.

A pool is a fixed set of M tasks (weight vectors). A setting is a dimension, a prompt length and a
noise variance. A condition is one setting with one pool size.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from ridgelab.config import Setting
from ridgelab.studies import cost
from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.entries import Estimator
from ridgelab.studies.icl.config import Icl
from ridgelab.studies.training.grid import TrainedModel, losses, replicates_of, scored_together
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


def checkpoints(setup: Setup) -> list[Call]:
    """List the jobs that train a model: one for each estimator, condition, pool and replicate."""
    return [model.job for model in _every_model(setup)]


def conditions(setup: Setup) -> list[Call]:
    """List each condition's jobs: one for the baselines, and one for each other estimator."""
    groups = scored_together(setup.config.section(Icl).estimators)
    return [
        _condition(setup, setting, size, estimators, suffix)
        for setting, size in _settings_and_sizes(setup)
        for suffix, estimators in groups.items()
    ]


def summary(setup: Setup) -> Call:
    names = [each.name for each in setup.config.section(Icl).estimators]
    return Call("studies.icl.summary:summarise", {"conditions": conditions(setup), "names": names})


def training(setup: Setup) -> Call:
    return losses(_every_model(setup))


def pools_of(dim: int, size: int, count: int, seed: int) -> Call:
    """Describe the job that draws `count` independent pools, each of `size` tasks."""
    return Call(
        "icl.pools:draw_pools",
        {"dim": dim, "size": size, "pools": count, "seed": seed},
        name=f"D{dim}_M{size}",
        mem_mb=500 + 10 * count * size * dim // 10**6,
        minutes=5,
    )


def _settings_and_sizes(setup: Setup) -> list[tuple[Setting, int]]:
    icl = setup.config.section(Icl)
    return list(product(icl.settings, sorted(icl.pool_sizes)))


def _every_model(setup: Setup) -> list[TrainedModel]:
    estimators = setup.config.section(Icl).estimators
    return [
        model
        for setting, size in _settings_and_sizes(setup)
        for model in _models(setup, setting, size, estimators)
    ]


def _models(
    setup: Setup, setting: Setting, size: int, estimators: Sequence[Estimator]
) -> list[TrainedModel]:
    """List the models that one condition needs: by estimator, then pool, then replicate."""
    return [
        model
        for each, index in product(estimators, range(setup.config.section(Icl).pools))
        for model in replicates_of(setup, "icl", each, setting, M=size, pool=index)
    ]


def _prompts(config: Icl, size: int) -> int:
    """Choose the number of prompts for a pool of `size` tasks.

    The cost of dMMSE, which averages over the whole pool, grows as M. So for M above `taper_above`,
    the number of prompts falls as 1 / √M.
    """
    share = min(1.0, math.sqrt((config.taper_above or size) / size))
    return min(config.prompts, max(_FEWEST_PROMPTS, round(config.prompts * share)))


def _condition(
    setup: Setup, setting: Setting, size: int, estimators: Sequence[Estimator], suffix: str
) -> Call:
    config, icl = setup.config, setup.config.section(Icl)
    tasks, prompts = pools_of(setting.dim, size, icl.pools, config.seed), _prompts(icl, size)
    work = cost.estimate(setting, 2 * icl.pools * prompts, estimators, size)  # 2 distributions
    user_models = sum(entry.replicates for entry in estimators if not entry.built_in)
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
            "estimators": [_entry(each, setting, size, icl.pools) for each in estimators],
            "checkpoints": [model.job for model in _models(setup, setting, size, estimators)],
            "seed": config.seed,
            "backend": config.backend,
        },
        name=f"{setting.label}_M{size}{suffix}",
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
