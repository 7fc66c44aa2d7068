"""Score a trained model against the pool that it was trained on."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ridgelab.icl import baselines
from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import BLOCK
from ridgelab.icl.scoring import score, vetted_predictor
from ridgelab.icl.transformer import Transformer
from ridgelab.streams import stream

Checkpoint = Mapping[str, Any]


def over_training(
    setting: Mapping[str, Any],
    pools: NDArray[np.float32],
    checkpoint: Checkpoint,
    prompts: int,
    snapshot_prompts: int,
    seed: int,
    backend: Backend,
    device: str,
) -> pd.DataFrame:
    """The rows of an in-context condition, for each `step` that the checkpoint holds."""
    pool = torch.from_numpy(pools[0])
    condition = Condition(**setting, M=len(pool), pool=0, seed=seed, device=device, backend=backend)
    tables = []
    for step in checkpoint["weights"]:
        count = prompts if step == max(checkpoint["weights"]) else min(prompts, snapshot_prompts)
        model = {"transformer": _predictor(checkpoint, step, condition, pool)}
        tables.append(score(model, condition, pool, count).assign(step=step))
    return pd.concat(tables, ignore_index=True)


def along_paths(
    setting: Mapping[str, Any],
    pools: NDArray[np.float32],
    checkpoint: Checkpoint,
    prompts: int,
    positions: int,
    seed: int,
    backend: Backend,
    device: str,
) -> pd.DataFrame:
    """MSE/D on tasks between two of the pool's. Each prompt keeps its pair, x and noise."""
    pool = torch.from_numpy(pools[0])
    condition = Condition(**setting, M=len(pool), pool=0, seed=seed, device=device, backend=backend)
    predictors: dict[str, Predictor] = {
        "transformer": _predictor(checkpoint, max(checkpoint["weights"]), condition, pool),
        "ridge": baselines.ridge(condition, pool),
        "dmmse": baselines.dmmse(condition, pool),
    }
    alphas = np.arange(positions) / (positions - 1)
    losses: dict[tuple[str, float], list[torch.Tensor]] = {}
    for block, start in enumerate(range(0, prompts, BLOCK)):
        draw = stream(seed, "paths", condition.dim, condition.points, block)
        size = (min(BLOCK, prompts - start), condition.points)
        x = draw.standard_normal((*size, condition.dim), np.float32)
        noise = math.sqrt(condition.noise_variance) * draw.standard_normal(size)
        first = draw.integers(len(pool), size=len(x))
        second = (first + draw.integers(1, len(pool), size=len(x))) % len(pool)
        for alpha in alphas:
            y = (
                np.einsum("bkd,bd->bk", x, between(pools[0, first], pools[0, second], alpha))
                + noise
            )
            xs, ys = torch.from_numpy(x).to(device), torch.from_numpy(y).float().to(device)
            for name, predict in predictors.items():
                errors = (predict(xs, ys) - ys).double() ** 2
                losses.setdefault((name, alpha), []).append(errors.mean(1) / condition.dim)
    rows = []
    for (name, alpha), parts in losses.items():
        loss = torch.cat(parts).cpu().numpy()
        if not np.isfinite(loss).all():
            raise ValueError(f"{name} returned NaN or infinite predictions")
        result = {"mse_per_dim": loss.mean(), "se": loss.std(ddof=1) / math.sqrt(prompts)}
        labels = {"M": len(pool), "estimator": name, "alpha": alpha}
        rows.append({**setting, **labels, **result, "prompts": prompts})
    return pd.DataFrame(rows)


def between(start: NDArray[Any], end: NDArray[Any], alpha: float) -> NDArray[np.float64]:
    """The direction of (1 − α) start + α end, at the mean of the two ends' norms."""
    mixed = (1 - alpha) * start.astype(float) + alpha * end
    norms = [np.linalg.norm(tasks, axis=1, keepdims=True) for tasks in (start, end, mixed)]
    return mixed * (norms[0] + norms[1]) / 2 / norms[2]


def _predictor(
    checkpoint: Checkpoint, step: int, condition: Condition, pool: torch.Tensor
) -> Predictor:
    network = Transformer(**checkpoint["shape"])
    network.load_state_dict(checkpoint["weights"][step])
    return vetted_predictor("transformer", network, condition, pool)
