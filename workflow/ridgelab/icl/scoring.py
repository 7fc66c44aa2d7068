"""Score predictors on one pool's prompts, beside the two Bayesian baselines."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ridgelab.icl import baselines, guard
from ridgelab.icl.feeding import Batch, feed
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import BLOCK, sample_prompts
from ridgelab.icl.tally import Tally
from ridgelab.progress import progress
from ridgelab.streams import stream

# How many numbers a batch's x may hold. A CPU is quickest while they stay in its cache, and a GPU
# needs enough work to hide the cost of launching kernels. The size sets the order of the sums, so
# it must not depend on the number of threads.
_BATCH_VALUES = {"cpu": 2**21, "cuda": 2**22}
_MAX_BLOCKS_PER_BATCH = 64


def vetted_predictor(
    name: str, predictor: Any, condition: Condition, pool: Tensor | None, batch_size: int = BLOCK
) -> Predictor:
    """A user's predictor, ready for `score`, once it has been seen not to read ahead.

    If it samples from torch, its draws depend on the condition alone, not on who else is scored.
    """
    predict = guard.guarded(
        name, predictor, batch_size, torch.empty(0, device=condition.device).device
    )
    setting = (condition.dim, condition.points, condition.noise_variance)
    for source in (None,) if pool is None else (None, pool):
        probe = sample_prompts(*setting, guard.PROBE_PROMPTS, pool=source)
        guard.refuse_leaks(name, predict, *probe)
    seeds = stream(condition.seed, "predictor", condition.pool)
    prompts_per_seed = BLOCK * max(1, batch_size // BLOCK)

    def repeatable(x: Tensor, y: Tensor) -> Tensor:
        results = []
        for part in zip(x.split(prompts_per_seed), y.split(prompts_per_seed), strict=True):
            with guard.seeded(int(seeds.integers(2**63))):
                results.append(predict(*part))
        return torch.cat(results)

    return repeatable


def score(
    predictors: Mapping[str, Predictor], condition: Condition, pool: Tensor | None, prompts: int
) -> pd.DataFrame:
    """A row for each distribution, estimator and K. Ridge, and dMMSE with a pool, are added."""
    # Only CUDA and the CPU have the float64 that the baselines and the sums need.
    if not condition.device.startswith("cuda"):
        condition = replace(condition, device="cpu")
    estimators = dict(predictors)
    if "ridge" not in estimators:
        estimators["ridge"] = baselines.ridge(condition, pool)
    if pool is not None and "dmmse" not in estimators:
        estimators["dmmse"] = baselines.dmmse(condition, pool)
    dim, points, device = condition.dim, condition.points, condition.device
    labels = {"dim": dim, "points": points, "noise_variance": condition.noise_variance}
    labels |= {"M": np.nan if pool is None else condition.M, "pool": condition.pool}
    blocks = _BATCH_VALUES[torch.device(device).type] // (BLOCK * points * dim)
    size = BLOCK * min(_MAX_BLOCKS_PER_BATCH, max(1, blocks))

    rows = []
    for distribution, sampler in condition.samplers(pool).items():
        best = "dmmse" if distribution == "pool" else "ridge"
        tally = Tally(list(estimators), best, prompts, points, dim, device)
        batches = [Batch(sampler, at, min(size, prompts - at)) for at in range(0, prompts, size)]
        label = f"M = {labels['M']}, pool {condition.pool}, on {distribution}"
        with torch.no_grad():
            for _, (x, y) in zip(progress(batches, label), feed(batches, device), strict=True):
                tally.add({name: predict(x, y) for name, predict in estimators.items()}, y)
        for name, results in tally.columns():
            columns = {**labels, "distribution": distribution, "estimator": name}
            columns |= {"K": np.arange(1, points + 1), "prompts": prompts}
            rows.append(pd.DataFrame(columns | results))
    return pd.concat(rows, ignore_index=True)
