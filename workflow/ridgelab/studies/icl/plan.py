"""The jobs of the in-context study."""

import math
from typing import Any

from ridgelab.config.icl import BUILT_IN, Estimator, Icl, Setting
from ridgelab.jobs import Figure, Job, Study, condition
from ridgelab.sources import Code
from ridgelab.studies.icl import cost

_FEWEST_PROMPTS = 1024  # below which nothing tapers


def plan(config: Icl, seed: int, device: str, backend: str, spare_cpus: bool) -> Study:
    """With `spare_cpus`, small conditions run on the CPU, and do not queue for the card."""
    conditions = [
        _condition(config, setting, size, seed, device, backend, spare_cpus)
        for setting in config.settings
        for size in sorted(config.pool_sizes)
    ]
    shown = {"pool_sizes": config.shown_pool_sizes}
    return Study(
        "icl",
        "studies.icl.summary:summarise",
        {"conditions": conditions},
        tables=["mse_vs_k", "mse_vs_m", "claims"],
        figures=[
            Figure("mse_vs_k", "plots.icl:mse_vs_k", ["mse_vs_k"], shown),
            Figure("mse_vs_m", "plots.icl:mse_vs_m", ["mse_vs_m"]),
        ],
    )


def pools_job(dim: int, size: int, pools: int, seed: int) -> Job:
    return Job(
        "sample_pools",
        f"results/icl/pools/{{key}}/D{dim}_M{size}.npy",
        "icl.pools:draw_pools",
        {"dim": dim, "size": size, "pools": pools, "seed": seed},
        mem_mb=500 + 10 * pools * size * dim // 10**6,
        minutes=5,
        local=pools * size * dim <= 2**25,
    )


def _prompts(config: Icl, size: int) -> int:
    """dMMSE's cost grows as M, so beyond `taper_above` the prompts fall as 1 / √M."""
    share = min(1.0, math.sqrt((config.taper_above or size) / size))
    return min(config.prompts, max(_FEWEST_PROMPTS, round(config.prompts * share)))


def _condition(
    config: Icl, setting: Setting, size: int, seed: int, device: str, backend: str, spare_cpus: bool
) -> Job:
    pools, prompts = pools_job(setting.dim, size, config.pools, seed), _prompts(config, size)
    work = cost.estimate(setting, size, config.pools * prompts, config.estimators)
    own_model = any(entry.function not in BUILT_IN for entry in config.estimators)
    if spare_cpus and not (own_model or work.worth_a_card):
        device = "cpu"
    libraries = 3500 if device == "cuda" else 1500  # MB, with the batches in hand
    return condition(
        "icl",
        "evaluate_estimators",
        f"{setting.label}_M{size}",
        "studies.icl.condition:evaluate_condition",
        {
            "setting": dict(setting),
            "pools": pools,
            "prompts": prompts,
            "estimators": [_entry(e, setting, size, config.pools) for e in config.estimators],
            "seed": seed,
            "backend": backend,
        },
        device=device,
        threads=work.threads(device),
        mem_mb=pools.mem_mb + libraries + setting.points * setting.dim // 40 + 2000 * own_model,
        minutes=10 + 60 * own_model + work.minutes(device),
    )


def _entry(estimator: Estimator, setting: Setting, size: int, pools: int) -> dict[str, Any]:
    built_in = estimator.function if estimator.function in BUILT_IN else None
    return {
        "name": estimator.name,
        "built_in": built_in,
        "factory": Code(f"icl.baselines:{built_in}" if built_in else estimator.function),
        "options": estimator.options,
        "inputs": [estimator.files(**dict(setting), M=size, pool=i) for i in range(pools)],
    }
