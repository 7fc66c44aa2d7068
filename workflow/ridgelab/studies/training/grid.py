"""The jobs for estimators that have a `train` block, which the `icl` and `shifts` grids share."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ridgelab import names
from ridgelab.config import Setting
from ridgelab.studies import cost
from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.entries import Estimator
from ridgelab.studies.training.config import Model

_GUESSED_WEIGHTS = 2_000_000  # in a user's architecture, for the time that a cluster is asked for


class TrainedModel(NamedTuple):
    """One model that the workflow trains."""

    labels: Mapping[str, object]  # its first columns in training.csv
    job: Call


def replicates_of(
    setup: Setup, study: str, estimator: Estimator, setting: Setting, **pool: int
) -> list[TrainedModel]:
    """List an estimator's models for one condition. There are none if it has no `train` block.

    In `icl`, `pool` holds the pool's size `M` and its number `pool`. A job's arguments leave out
    the estimator's name and the prompts that it is scored on, so to change those trains nothing.
    """
    if not (train := estimator.train):
        return []
    source = train.distribution
    tasks = pool if source is None or source.built_in == "pool" else {}
    arguments = {
        "architecture": estimator.code,
        "options": estimator.options_for_job,
        "setting": dict(setting),
        "pool": tasks or None,
        "distribution": None,
        "plan": train.model_dump(exclude={"distribution"}),
        "seed": setup.config.seed,
    }
    if source:
        files = source.files(study, **dict(setting))
        arguments["distribution"] = source.for_job(files) | {"name": _without_file(source.function)}
    weights = _GUESSED_WEIGHTS if estimator.code else Model(**estimator.options).weights
    seconds = cost.training_seconds(weights, setting, train.batch_size, train.steps, setup.device)
    activations = 20 * weights**0.5 * 2 * setting.points * train.batch_size  # as in 3 layers
    numbers = 16 * weights + activations + tasks.get("M", 0) * setting.dim
    # The estimator's own name is left out, or a new name would mean a new file and new training.
    architecture = names.for_path(_without_file(estimator.function))
    name = "_".join([architecture, setting.label, *(f"{k}{v}" for k, v in tasks.items())])
    inputs = estimator.files_of_replicates(study, **dict(setting), **pool)
    condition = {**dict(setting), **pool} if pool else {}
    return [
        TrainedModel(
            {**condition, "estimator": estimator.name, "replicate": index},
            Call(
                "studies.training.train:train_estimator",
                arguments | {"inputs": inputs[index], "replicate": index},
                name=f"{name}_replicate{index}",
                device=setup.device,
                cpu_fallback=setup.allows_cpu_fallback and bool(estimator.code),
                resumable=True,
                mem_mb=cost.LIBRARIES_MB[setup.device] + 1000 + int(4 * numbers / 10**6),
                minutes=60 + int(2 * seconds / 60),
            ),
        )
        for index in range(estimator.replicates)
    ]


def losses(models: Iterable[TrainedModel]) -> Call:
    """Describe the job that makes a study's training.csv."""
    models = list(models)
    arguments = {
        "checkpoints": [model.job for model in models],
        "labels": [model.labels for model in models],
    }
    return Call("studies.training.summary:tabulate", arguments)


def scored_together(estimators: Iterable[Estimator]) -> dict[str, list[Estimator]]:
    """Divide a condition's estimators among jobs, by the suffix of each job's name.

    The baselines share a job. Every other estimator has its own, so that it is scored again alone,
    and so that it cannot import another's module by mistake.
    """
    groups: dict[str, list[Estimator]] = {}
    for each in estimators:
        groups.setdefault("" if each.built_in else f"_{names.for_path(each.name)}", []).append(each)
    return groups


def _without_file(function: str) -> str:
    return function.rpartition(":")[2]
