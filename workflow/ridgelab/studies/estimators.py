"""Turn the config's estimators into the scorer's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ridgelab.icl.baselines.registry import Baseline, look_up
from ridgelab.icl.guard import vetted_predictor
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import Distribution


def estimators_of(
    entries: Sequence[Mapping[str, Any]],
    condition: Condition,
    pool: Tensor | None,
    distributions: Sequence[Distribution],
) -> dict[str, Baseline | Predictor]:
    """An entry holds a name, a built-in's name or else a factory, its options and its files."""
    estimators: dict[str, Baseline | Predictor] = {}
    for entry in entries:
        name, inputs = entry["name"], tuple(entry["inputs"])
        if entry["built_in"]:
            estimators[name] = look_up(entry["built_in"], entry["options"])
            continue
        torch.manual_seed(condition.seed)  # for factories that sample
        tasks = None if pool is None else pool.to(condition.device, copy=True)
        try:
            made = entry["factory"](replace(condition, inputs=inputs), tasks, **entry["options"])
        except Exception as error:  # torch's errors do not name a file that is cut short
            for path in inputs:
                error.add_note(f"{name} was given {path}: is it whole?")
            raise
        estimators[name] = vetted_predictor(name, made, condition, pool, distributions)
    return estimators
