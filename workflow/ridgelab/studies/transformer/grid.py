"""The calls of the transformer study: a function for each rule in `rules/transformer.smk`."""

import math
from typing import Any

from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.icl.cost import DMMSE_RATE
from ridgelab.studies.icl.grid import pools_of

_FLOPS = {"cpu": 1e10, "cuda": 1e12}  # cautious rates, for the time that a cluster is asked for


def checkpoints(setup: Setup) -> list[Call]:
    return [_checkpoint(setup, size) for size in sorted(setup.config.transformer.pool_sizes)]


def scores(setup: Setup) -> list[Call]:
    config = setup.config.transformer
    options = {"prompts": config.prompts, "snapshot_prompts": config.snapshot_prompts}
    prompts = 2 * (config.prompts + config.training.snapshots * config.snapshot_prompts)
    sizes = sorted(config.pool_sizes)
    return [_scoring(setup, size, "over_training", options, prompts) for size in sizes]


def paths(setup: Setup) -> list[Call]:
    """A path joins two tasks, so a pool of one has none."""
    config = setup.config.transformer
    options = {"prompts": config.path_prompts, "positions": config.path_positions}
    prompts = config.path_prompts * config.path_positions
    sizes = sorted(size for size in config.pool_sizes if size > 1)
    return [_scoring(setup, size, "along_paths", options, prompts) for size in sizes]


def summary(setup: Setup) -> Call:
    arguments = {"scores": scores(setup), "paths": paths(setup)}
    return Call("studies.transformer.summary:summarise", arguments)


def _checkpoint(setup: Setup, size: int) -> Call:
    config, training = setup.config.transformer, setup.config.transformer.training
    seconds = training.steps * (0.01 + 3 * training.batch_size * _forward_seconds(setup))
    arguments = {"model": dict(config.model), **dict(training)}
    return _call(setup, size, "train:train", arguments, seconds, resumable=True)


def _scoring(setup: Setup, size: int, function: str, options: dict[str, int], prompts: int) -> Call:
    setting = setup.config.transformer.setting
    seconds = prompts * (_forward_seconds(setup) + setting.points * setting.dim * size / DMMSE_RATE)
    arguments = {"checkpoint": _checkpoint(setup, size), "backend": setup.config.backend, **options}
    return _call(setup, size, f"score:{function}", arguments, seconds)


def _call(
    setup: Setup,
    size: int,
    function: str,
    arguments: dict[str, Any],
    seconds: float,
    resumable: bool = False,
) -> Call:
    config, seed = setup.config.transformer, setup.config.seed
    setting, model, training = config.setting, config.model, config.training
    pools = pools_of(setting.dim, size, 1, seed)
    activations = 20 * model.layers * model.width * 2 * setting.points  # numbers for one prompt
    numbers = (training.snapshots + 8) * 2 * _weights(setup)
    numbers += max(training.batch_size, 256) * activations
    return Call(
        f"studies.transformer.{function}",
        {"setting": dict(setting), "pools": pools, "seed": seed, **arguments},
        name=f"{setting.label}_M{size}",
        device=setup.device,
        resumable=resumable,
        mem_mb=2000 + pools.mem_mb + 4 * numbers // 10**6,
        minutes=10 + math.ceil(2 * seconds / 60),
    )


def _weights(setup: Setup) -> int:
    model = setup.config.transformer.model
    return 12 * model.layers * model.width**2


def _forward_seconds(setup: Setup) -> float:
    """For one prompt, which has a token for each x and each y."""
    tokens = 2 * setup.config.transformer.setting.points
    return 2 * _weights(setup) * tokens / _FLOPS[setup.device]
