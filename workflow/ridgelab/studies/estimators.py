"""Turn the config's estimators into the scorer's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ridgelab.icl.baselines.problem import Baseline
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import Distribution
from ridgelab.icl.scoring.guard import CpuFallback, Factory, vetted_replicates
from ridgelab.icl.scoring.scorer import Estimators
from ridgelab.streams import stream


def estimators_of(
    entries: Sequence[Mapping[str, Any]],
    condition: Condition,
    pool: Tensor | None,
    distributions: Sequence[Distribution],
    fallback: CpuFallback | None,
) -> Estimators:
    """An entry is as `Entry.for_job` makes it, with the files of each replicate as `inputs`."""
    estimators: dict[str, Baseline | list[Predictor]] = {}
    for entry in entries:
        name = entry["name"]
        if built_in := entry["built_in"]:
            estimators[name] = Baseline(built_in, partial(entry["factory"], **entry["options"]))
            continue
        factories = [Factory(partial(_make, entry, pool))] * len(entry["inputs"])
        estimators[name] = vetted_replicates(
            name, factories, condition, pool, distributions, fallback=fallback
        )
    return estimators


def _make(entry: Mapping[str, Any], pool: Tensor | None, condition: Condition) -> Any:
    condition = replace(condition, inputs=tuple(entry["inputs"][condition.replicate]))
    seed = condition.seed  # for factories that sample
    if condition.replicate:
        seed = int(stream(seed, "factory", condition.replicate).integers(2**63))
    torch.manual_seed(seed)
    tasks = None if pool is None else pool.to(condition.device, copy=True)
    try:
        return entry["factory"](condition, tasks, **entry["options"])
    except Exception as error:  # torch's errors do not name a file that is cut short
        for path in condition.inputs:
            error.add_note(f"{entry['name']} was given {path}: is it whole?")
        raise
