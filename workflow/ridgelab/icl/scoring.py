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

# Numbers in a batch's x. A CPU is quickest while they stay in its cache, and a card needs enough
# to outlast the launches. Sums are taken batch by batch, so threads must have no say in this.
_BATCH_VALUES = {"cpu": 2**21, "cuda": 2**22}
_MOST_BLOCKS = 64  # in a batch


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
    prompts_to_a_seed = BLOCK * max(1, batch_size // BLOCK)

    def repeatable(x: Tensor, y: Tensor) -> Tensor:
        results = []
        for part in zip(x.split(prompts_to_a_seed), y.split(prompts_to_a_seed), strict=True):
            with guard.seeded(int(seeds.integers(2**63))):
                results.append(predict(*part))
        return torch.cat(results)

    return repeatable


def score(
    predictors: Mapping[str, Predictor], condition: Condition, pool: Tensor | None, prompts: int
) -> pd.DataFrame:
    """A row for each distribution, estimator and K. Ridge, and dMMSE with a pool, are added."""
    # Only CUDA and the CPU have the float64 that the baselines and the sums need.
    c = condition if condition.device.startswith("cuda") else replace(condition, device="cpu")
    everyone = dict(predictors)
    if "ridge" not in everyone:
        everyone["ridge"] = baselines.ridge(c, pool)
    if pool is not None and "dmmse" not in everyone:
        everyone["dmmse"] = baselines.dmmse(c, pool)
    labels = {"dim": c.dim, "points": c.points, "noise_variance": c.noise_variance}
    labels |= {"M": np.nan if pool is None else c.M, "pool": c.pool}
    blocks = _BATCH_VALUES[torch.device(c.device).type] // (BLOCK * c.points * c.dim)
    size = BLOCK * min(_MOST_BLOCKS, max(1, blocks))

    rows = []
    for distribution, sampler in c.samplers(pool).items():
        best = "dmmse" if distribution == "pool" else "ridge"
        tally = Tally(list(everyone), best, prompts, c.points, c.dim, c.device)
        batches = [Batch(sampler, at, min(size, prompts - at)) for at in range(0, prompts, size)]
        label = f"M = {labels['M']}, pool {c.pool}, on {distribution}"
        with torch.no_grad():
            for _, (x, y) in zip(progress(batches, label), feed(batches, c.device), strict=True):
                tally.add({name: predict(x, y) for name, predict in everyone.items()}, y)
        for name, results in tally.columns():
            columns = {**labels, "distribution": distribution, "estimator": name}
            columns |= {"K": np.arange(1, c.points + 1), "prompts": prompts}
            rows.append(pd.DataFrame(columns | results))
    return pd.concat(rows, ignore_index=True)
