"""Score predictors on one pool's prompts, beside the two Bayesian baselines."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from ridgelab.icl import estimators, guard
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import BLOCK, prompt_blocks, sample_prompts
from ridgelab.progress import progress
from ridgelab.streams import stream

_MEDIAN_VALUES = 2**22  # squared errors that are kept for the medians


@dataclass
class _Mean:
    """A mean over prompts and its standard error, summed block by block in float64."""

    count: int = 0
    total: Any = 0.0
    squares: Any = 0.0

    def add(self, values: NDArray[np.float64]) -> None:
        self.count += len(values)
        self.total += values.sum(0)
        self.squares += (values**2).sum(0)

    def columns(self, name: str, se_name: str) -> dict[str, Any]:
        mean = self.total / self.count
        spread = np.maximum(self.squares / self.count - mean**2, 0)
        return {name: mean, se_name: np.sqrt(spread / (self.count - 1))}


@dataclass
class _Tally:
    by_k: _Mean = field(default_factory=_Mean)
    averages: dict[str, _Mean] = field(default_factory=dict)  # over K, and divided by D
    errors: list[NDArray[np.float32]] = field(default_factory=list)


def admit(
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

    def repeatable(x: Tensor, y: Tensor) -> Tensor:
        with guard.seeded(int(seeds.integers(2**63))):
            return predict(x, y)

    return repeatable


def score(
    predictors: Mapping[str, Predictor], condition: Condition, pool: Tensor | None, prompts: int
) -> pd.DataFrame:
    """A row for each distribution, estimator and K. Ridge, and dMMSE with a pool, are added."""
    c = condition
    # Only CUDA and the CPU have the float64 that the baselines may need.
    device = c.device if c.device.startswith("cuda") else "cpu"
    everyone: dict[str, Predictor] = {
        "ridge": lambda x, y: estimators.ridge(x, y, c.noise_variance)
    }
    sources: dict[str, Tensor | None] = {"gaussian": None}
    if pool is not None:
        tasks = pool.to(device)
        everyone["dmmse"] = lambda x, y: estimators.dmmse(x, y, tasks, c.noise_variance)
        sources = {"pool": pool, **sources}
    everyone = {**predictors, **everyone}
    labels = {"dim": c.dim, "points": c.points, "noise_variance": c.noise_variance}
    labels |= {"M": np.nan if pool is None else c.M, "pool": c.pool}

    rows = []
    for distribution, source in sources.items():
        tallies = {name: _Tally() for name in everyone}
        blocks = prompt_blocks(c.dim, c.points, c.noise_variance, prompts, source, c.seed, c.pool)
        label = f"M = {labels['M']}, pool {c.pool}, on {distribution}"
        for _, (x, y) in zip(progress(range(0, prompts, BLOCK), label), blocks, strict=True):
            inputs = x.to(device), y.to(device)
            with torch.no_grad():
                outputs = {name: f(*inputs).cpu().double().numpy() for name, f in everyone.items()}
            _add_block(tallies, outputs, y.numpy(), "ridge" if source is None else "dmmse", c.dim)
        for name, tally in tallies.items():
            columns = {**labels, "distribution": distribution, "estimator": name}
            columns |= {"K": np.arange(1, c.points + 1), "prompts": prompts}
            columns |= tally.by_k.columns("mse", "se")
            columns["median"] = np.median(np.concatenate(tally.errors), 0).astype(float)
            for quantity, mean in tally.averages.items():
                columns |= mean.columns(quantity, f"{quantity}_se")
            rows.append(pd.DataFrame(columns))
    return pd.concat(rows, ignore_index=True)


def _add_block(
    tallies: Mapping[str, _Tally],
    outputs: Mapping[str, NDArray[np.float64]],
    y: NDArray[np.float32],
    best: str,
    dim: int,
) -> None:
    errors = {name: (output - y) ** 2 for name, output in outputs.items()}
    losses = {name: error.mean(1) for name, error in errors.items()}
    for name, tally in tallies.items():
        if not np.isfinite(losses[name]).all():
            raise ValueError(f"{name} returned NaN or infinite predictions")
        if tally.by_k.count * y.shape[1] < _MEDIAN_VALUES:
            tally.errors.append(errors[name].astype(np.float32))
        tally.by_k.add(errors[name])
        averages = {"mse_per_dim": losses[name]}
        for baseline in ("ridge", "dmmse"):
            difference = outputs[name] - outputs.get(baseline, np.nan)
            averages[f"delta_{baseline}"] = (difference**2).mean(1)
            averages[f"excess_{baseline}"] = losses[name] - losses.get(baseline, np.nan)
        # Claims compare estimators prompt by prompt, and need the errors of these differences.
        averages["excess_less_delta"] = averages[f"excess_{best}"] - averages[f"delta_{best}"]
        averages["delta_difference"] = averages["delta_ridge"] - averages["delta_dmmse"]
        for quantity, values in averages.items():
            tally.averages.setdefault(quantity, _Mean()).add(values / dim)
