"""The jobs of the transformer study. Each rule in `rules/transformer.smk` has a function here.

A pool size M counts the training tasks; the size "gaussian" means no pool, or M = ∞. A group is the
models of one pool size and batch size. They are replicates: they differ only in random draws.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.cost import DMMSE_RATE, LIBRARIES_MB, forward_seconds, training_seconds
from ridgelab.studies.icl.grid import pools_of
from ridgelab.studies.transformer.config import Size, Transformer


def checkpoints(setup: Setup) -> list[Call]:
    """List the jobs that train a model. There are none if the config names stored checkpoints."""
    groups = [] if setup.config.section(Transformer).stored else _groups(setup)
    return [call for group in groups for call in _replicates(setup, *group)]


def scores(setup: Setup) -> list[Call]:
    """List the jobs that score each group's models at every snapshot (a kept training step)."""
    config = setup.config.section(Transformer)
    options = {"prompts": config.prompts, "snapshot_prompts": config.snapshot_prompts}
    prompts = 2 * (config.prompts + config.training.snapshots * config.snapshot_prompts)
    return [_scoring(setup, *group, "over_training", options, prompts) for group in _groups(setup)]


def paths(setup: Setup) -> list[Call]:
    """List the jobs that score models on paths: interpolations between two pool tasks (M ≥ 2)."""
    config = setup.config.section(Transformer)
    options = {"prompts": config.path_prompts, "positions": config.path_positions}
    prompts = config.path_prompts * config.path_positions
    groups = [group for group in _groups(setup) if group[0] not in (1, "gaussian")]
    return [_scoring(setup, *group, "along_paths", options, prompts) for group in groups]


def summary(setup: Setup) -> Call:
    arguments = {"scores": scores(setup), "paths": paths(setup)}
    return Call("studies.transformer.summary:summarise", arguments)


def _groups(setup: Setup) -> list[tuple[Size, int]]:
    """List each pair of a pool size and a batch size. A group's replicates are scored together."""
    config = setup.config.section(Transformer)
    sizes = sorted(config.pool_sizes, key=lambda size: math.inf if size == "gaussian" else size)
    return list(product(sizes, sorted(config.training.batch_sizes)))


def _replicates(setup: Setup, size: Size, batch_size: int) -> list[Call]:
    """List the training jobs of one group."""
    config, training = setup.config.section(Transformer), setup.config.section(Transformer).training
    weights = config.model.weights
    seconds = training_seconds(weights, config.setting, batch_size, training.steps, setup.device)
    arguments = {"size": size, "model": dict(config.model), **dict(training)}
    first = _call(setup, size, batch_size, "train:train", arguments, seconds)
    return [
        replace(
            first,
            arguments={**first.arguments, "replicate": index},
            name=first.name + (f"_replicate{index}" if index else ""),
            resumable=True,
        )
        for index in range(config.replicates)
    ]


def _scoring(
    setup: Setup, size: Size, batch_size: int, function: str, options: dict[str, int], prompts: int
) -> Call:
    """Describe a job that scores one group's models on about so many `prompts`."""
    config, trained = setup.config.section(Transformer), _replicates(setup, size, batch_size)
    dmmse = config.setting.points * config.setting.dim * (0 if size == "gaussian" else size)
    forward = forward_seconds(config.model.weights, config.setting, setup.device)
    seconds = prompts * (config.replicates * forward + dmmse / DMMSE_RATE)
    arguments = {
        "pools": _pools(setup, size),
        "checkpoints": [] if config.stored else trained,
        "stored": [config.stored_file(call.name) for call in trained] if config.stored else [],
        "backend": setup.config.backend,
        **options,
    }
    return _call(setup, size, batch_size, f"score:{function}", arguments, seconds, len(trained))


def _pools(setup: Setup, size: Size) -> list[Call]:
    dim = setup.config.section(Transformer).setting.dim
    return [] if size == "gaussian" else [pools_of(dim, size, 1, setup.config.seed)]


def _call(
    setup: Setup,
    size: Size,
    batch_size: int,
    function: str,
    arguments: Mapping[str, object],
    seconds: float,
    models: int = 1,
) -> Call:
    """Describe a job of one group, which takes about `seconds` and holds `models` in memory."""
    config, seed = setup.config.section(Transformer), setup.config.seed
    setting, model, training = config.setting, config.model, config.training
    pools = _pools(setup, size)
    activations = 20 * model.layers * model.width * 2 * setting.points  # numbers for one prompt
    numbers = models * (training.snapshots + 8) * 2 * model.weights
    numbers += max(batch_size, 256) * activations
    libraries = LIBRARIES_MB[setup.device] + 500  # with autograd
    # The first batch size, like the first replicate, is left out of the file's name. Adding more
    # later then renames no checkpoint, and trains no model again.
    suffix = "" if batch_size == training.batch_sizes[0] else f"_batch{batch_size}"
    return Call(
        f"studies.transformer.{function}",
        {"setting": dict(setting), "seed": seed, **arguments, "batch_size": batch_size},
        name=f"{setting.label}_M{'inf' if size == 'gaussian' else size}{suffix}",
        device=setup.device,
        mem_mb=libraries + sum(each.mem_mb for each in pools) + 4 * numbers // 10**6,
        minutes=10 + math.ceil(2 * seconds / 60),
    )
