"""One condition of the in-context study: every estimator, on every pool of one size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.predictor import Condition
from ridgelab.icl.scoring import score, vetted_predictor
from ridgelab.progress import progress


def evaluate_condition(
    setting: Mapping[str, Any],
    pools: NDArray[np.float32],
    prompts: int,
    estimators: Sequence[Mapping[str, Any]],
    seed: int,
    backend: Backend,
    device: str,
) -> pd.DataFrame:
    """`estimators` hold a name, a factory, its options, and its input files for each pool."""
    tables = []
    for index, pool in enumerate(
        progress(torch.from_numpy(pools).unbind(), f"M = {pools.shape[1]}")
    ):
        condition = Condition(
            **setting, M=len(pool), pool=index, seed=seed, device=device, backend=backend
        )
        predictors = {}
        for entry in estimators:
            name, factory = entry["name"], entry["factory"]
            with_inputs = replace(condition, inputs=tuple(entry["inputs"][index]))
            torch.manual_seed(seed)  # for factories that sample
            try:
                tasks = pool.to(device, copy=True)
                predictors[name] = factory(with_inputs, tasks, **entry["options"])
            except Exception as error:  # torch's errors do not name a file that is cut short
                for path in with_inputs.inputs:
                    error.add_note(f"{name} was given {path}: is it whole?")
                raise
            if not entry["built_in"]:
                predictors[name] = vetted_predictor(name, predictors[name], condition, pool)
        tables.append(score(predictors, condition, pool, prompts))
    rows = pd.concat(tables, ignore_index=True)
    for entry in estimators:
        if entry["built_in"] == "least_squares" and setting["noise_variance"] > 0:
            _mark_infinite_moments(rows, rows.estimator == entry["name"])
    return rows[rows.estimator.isin([entry["name"] for entry in estimators])]


def _mark_infinite_moments(rows: pd.DataFrame, chosen: pd.Series) -> None:
    """Least squares' error has no mean within 1 of K − 1 = D, and no variance within 3.

    Those are the limits of the inverse Wishart's moments. A sample's mean there is a finite number
    that estimates nothing. With no example at all the prediction is 0, and all is finite.
    """
    distance = (rows.K - 1 - rows.dim).abs().where(chosen & (rows.K > 1))
    rows.loc[distance <= 1, "mse"] = np.inf
    rows.loc[distance <= 3, "se"] = np.nan
    if (distance <= 1).any():
        rows.loc[chosen, rows.columns.str.endswith(("_per_dim", "_ridge", "_dmmse"))] = np.inf
        rows.loc[chosen, ["excess_less_delta", "delta_difference"]] = np.nan
    if (distance <= 3).any():
        rows.loc[chosen, rows.columns.str.endswith("_se")] = np.nan
