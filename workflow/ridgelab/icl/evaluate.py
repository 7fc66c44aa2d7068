"""Score a model of one's own against the Bayesian baselines."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ridgelab import checks, gpu
from ridgelab.icl import guard, tables, tensor_checks
from ridgelab.icl.predictor import Condition
from ridgelab.icl.sampling import BLOCK
from ridgelab.icl.scoring import score, vetted_predictor


@dataclass(frozen=True)
class Evaluation:
    by_k: pd.DataFrame  # shaped as mse_vs_k.csv
    summary: pd.DataFrame  # shaped as mse_vs_m.csv


def evaluate(
    predictor: Any,
    *,
    dim: int,
    points: int,
    noise_variance: float,
    pool: Tensor | None = None,
    prompts: int = 16_384,
    seed: int = 0,
    name: str = "model",
    device: str | torch.device = "auto",
    batch_size: int = BLOCK,
) -> Evaluation:
    """Score `predictor(x, y)` and the baselines on the prompts that the workflow uses for `seed`.

    It gets x (B, K, D) and y (B, K), with B at most `batch_size`, and returns (B, K): column j
    predicts `y[:, j]` from the first j examples. One that reads ahead, returns another shape or
    returns NaN raises `ValueError`. With no `pool`, only `gaussian` and ridge are scored.

    A module runs in eval mode, without gradients and in its own dtype, and is left as it was.
    Device "auto" is a module's own, or else CUDA where torch can use it.
    """
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    variance = checks.nonnegative("noise_variance", noise_variance)
    prompts, batch_size = (
        checks.whole("prompts", prompts, 2),
        checks.whole("batch_size", batch_size),
    )
    if not isinstance(name, str) or name in ("", "ridge", "dmmse"):
        raise ValueError(f"name must be text, and not that of a baseline, got {name!r}")
    if pool is not None:
        pool = tensor_checks.pool(pool, dim)
        tensor_checks.magnitude("pool", pool)
    size, seed = 0 if pool is None else len(pool), checks.whole("seed", seed, 0)
    condition = Condition(dim, points, variance, size, 0, seed, _resolve_device(device, predictor))
    model = vetted_predictor(name, predictor, condition, pool, batch_size)
    rows = score({name: model}, condition, pool, prompts)
    return Evaluation(tables.against_k(rows), tables.against_m(rows))


def _resolve_device(device: str | torch.device, predictor: Any) -> str:
    if device == "auto":
        module = guard.module_of(predictor)
        for weight in () if module is None else module.parameters():
            return str(weight.device)
        if (found := gpu.probe()).fault:
            warnings.warn(f"Using the CPU, since {found.fault}", RuntimeWarning, stacklevel=3)
        return "cuda" if found.cards else "cpu"
    try:
        name = str(torch.device(device))
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be auto, cpu or cuda, got {device!r}") from None
    if name.split(":")[0] not in ("cpu", "cuda") and not (
        name == "mps" and torch.mps.is_available()
    ):
        raise ValueError(
            f"device must be auto, cpu, cuda or, where there is one, mps; got {name!r}"
        )
    gpu.require(name)
    return name
