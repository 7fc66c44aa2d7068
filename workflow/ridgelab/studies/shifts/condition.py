"""Score estimators in one condition of the study of shifts: on one distribution."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ridgelab.icl.distributions import make
from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.predictor import Condition
from ridgelab.icl.scoring.guard import CpuFallback
from ridgelab.icl.scoring.scorer import score
from ridgelab.studies.distributions import distribution_of
from ridgelab.studies.estimators import JobEntry, estimators_of


def evaluate_condition(
    setting: Mapping[str, Any],
    distribution: Mapping[str, Any],
    prompts: int,
    estimators: Sequence[JobEntry],
    checkpoints: Sequence[object],
    seed: int,
    backend: Backend,
    device: str,
    cpu_fallback: bool = False,
) -> pd.DataFrame:
    """Score the estimators on `distribution`, an entry as `Entry.for_job` describes it."""
    chosen = distribution_of(**distribution)
    make.refuse_wrong_size(chosen, setting["dim"], setting["points"])
    make.refuse_single_prompt(chosen)
    condition = Condition(
        **setting, M=None, pool=0, seed=seed, device=device, backend=backend, distribution=chosen
    )
    fallback = CpuFallback() if cpu_fallback else None
    built = estimators_of(estimators, checkpoints, condition, None, [chosen], fallback)
    rows = score(built, condition, None, prompts, [chosen])
    return rows[rows.estimator.isin(built)]
