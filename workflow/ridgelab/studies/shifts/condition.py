"""Run one condition (one job) of the study of shifts: every estimator, on one distribution."""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ridgelab.icl.distributions import make
from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.predictor import Condition
from ridgelab.icl.sampling import Array, Distribution
from ridgelab.icl.scoring.guard import CpuFallback
from ridgelab.icl.scoring.scorer import score
from ridgelab.studies.estimators import JobEntry, estimators_of


def evaluate_condition(
    setting: Mapping[str, Any],
    distribution: Mapping[str, Any],
    prompts: int,
    estimators: Sequence[JobEntry],
    seed: int,
    backend: Backend,
    device: str,
    cpu_fallback: bool = False,
) -> pd.DataFrame:
    """Score the estimators on `distribution`, an entry as `Entry.for_job` describes it."""
    chosen = _distribution_of(**distribution)
    make.refuse_wrong_size(chosen, setting["dim"], setting["points"])
    make.refuse_single_prompt(chosen)
    condition = Condition(
        **setting, M=None, pool=0, seed=seed, device=device, backend=backend, distribution=chosen
    )
    fallback = CpuFallback() if cpu_fallback else None
    built = estimators_of(estimators, condition, None, [chosen], fallback)
    rows = score(built, condition, None, prompts, [chosen])
    return rows[rows.estimator.isin(built)]


def _distribution_of(
    name: str,
    built_in: str | None,
    factory: Callable[..., object] | None,
    options: dict[str, object],
    inputs: Sequence[Path],
) -> Distribution:
    if built_in:
        return make.distribution(built_in, name, **options)
    if factory:
        files = {"inputs": tuple(inputs)} if "inputs" in signature(factory).parameters else {}
        return make.from_function(name, factory, options | files)
    return make.from_arrays(name, _arrays(name, inputs))


def _arrays(name: str, inputs: Sequence[Path]) -> tuple[Array, ...]:
    try:
        loaded = [np.load(path) for path in inputs]
        return tuple(loaded) if len(loaded) == 2 else (loaded[0]["x"], loaded[0]["y"])
    except (OSError, ValueError, LookupError, EOFError, BadZipFile) as error:
        raise ValueError(
            f"the distribution {name} needs one .npz, as `savez(file, x=x, y=y)` writes, or x's "
            f".npy and y's. Reading {' and '.join(map(str, inputs))} gave: {error}"
        ) from None
