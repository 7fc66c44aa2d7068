"""Score a model of one's own against the Bayesian baselines."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ridgelab import _pickled_by_name, checks, names
from ridgelab.icl import tensor_checks
from ridgelab.icl.baselines.by_name import look_up
from ridgelab.icl.baselines.problem import Baseline
from ridgelab.icl.devices import choose_device
from ridgelab.icl.distributions.make import (
    Source,
    as_distribution,
    refuse_single_prompt,
    refuse_wrong_size,
)
from ridgelab.icl.distributions.recipe import GAUSSIAN
from ridgelab.icl.distributions.registry import why_no_bayes
from ridgelab.icl.predictor import Condition
from ridgelab.icl.sampling import BLOCK, Distribution
from ridgelab.icl.scoring import guard, tables
from ridgelab.icl.scoring.guard import PROBE_PROMPTS
from ridgelab.icl.scoring.scorer import DEFAULT_PROMPTS, default_distributions, score_with_paired_se

_LARGEST_BATCH = 2**28  # numbers in x: 1 GiB, of which scoring holds several copies

Model = Callable[..., object] | Sequence[Callable[..., object]]  # a predictor, or its replicates


@_pickled_by_name
@dataclass(frozen=True)
class Evaluation:
    """The scores that `evaluate` returns. docs/tables.md describes their columns."""

    by_k: pd.DataFrame  # shaped as mse_vs_k.csv
    summary: pd.DataFrame  # shaped as mse_vs_m.csv
    _paired_se: Mapping[str, pd.DataFrame] = field(default_factory=dict, repr=False)

    def compare(self, a: str, b: str) -> pd.DataFrame:
        """Compare two estimators: the `difference` a − b of MSE/D on each `distribution`.

        Both saw the same prompts, so the standard error `se` comes from the differences prompt by
        prompt. It covers the luck of the prompts, and not that of training, which `replicate_sd`
        measures.
        """
        if "_paired_se" not in vars(self):
            raise ValueError("this result is from a release that had no compare: evaluate again")
        for name in (a, b):
            names.refuse_unknown("estimator", name, list(self.summary.estimator.unique()))
        first, second = (self.summary[self.summary.estimator == name] for name in (a, b))
        both = first.merge(second, on="distribution")
        se = pd.Series([self._paired_se[each].loc[a, b] for each in both.distribution])
        return both[["distribution"]].assign(
            difference=both.mse_per_dim_x - both.mse_per_dim_y,
            se=se.where(both.se_x.notna() & both.se_y.notna()),  # NaN if either has no variance
        )


def evaluate(
    predictors: Model | Mapping[str, Model] | None = None,
    *,
    dim: int,
    points: int,
    noise_variance: float,
    pool: Tensor | None = None,
    distributions: Source | Iterable[Source] | None = None,
    baselines: Iterable[str] = (),
    prompts: int | None = None,
    seed: int = 0,
    name: str = "model",
    device: str | torch.device = "auto",
    batch_size: int = BLOCK,
    predictor: Model | Mapping[str, Model] | None = None,
) -> Evaluation:
    """Score one predictor, or `{name: predictor}`, on the prompts that the workflow uses.

    Each gets x (B, K, D) and y (B, K), with B at most `batch_size`, and returns (B, K): column j
    predicts `y[:, j]` from the first j examples. One that reads ahead, returns another shape or
    returns NaN raises `ValueError`, and one that beats the Bayes predictor gets a warning.
    A list in a predictor's place holds replicates, whose scores are averaged.

    `distributions` are names or distributions: by default `gaussian`, and `pool` if there is one.
    `baselines` are names of built-in estimators, to which ridge, and dMMSE with a pool, are added.
    `prompts` is 16,384 by default, or all that a distribution of arrays holds.

    A module runs in eval mode, without gradients and in its own dtype, and is left as it was.
    Device "auto" is the module's device, or else CUDA where torch can use it. A predictor that then
    fails on the GPU is given CPU tensors, with a warning. `predictor` is another name for the first
    argument.
    """
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    noise_variance = checks.nonnegative("noise_variance", noise_variance)
    prompts = None if prompts is None else checks.whole("prompts", prompts, 2)
    batch_size, seed = checks.whole("batch_size", batch_size), checks.whole("seed", seed, 0)
    _refuse_large(dim, points, prompts or DEFAULT_PROMPTS)
    if pool is not None:
        pool = tensor_checks.pool(pool, dim)
        tensor_checks.magnitude("pool", pool)
    listed = _baselines(baselines, pool is not None)
    if (predictors is None) == (predictor is None):
        raise ValueError("pass one predictor, or {name: predictor}; or {} for the baselines alone")
    models = _named(predictor if predictors is None else predictors, name, listed)
    chosen = _distributions(distributions, pool, dim, points)
    for each in chosen if "bayes" in listed else ():
        if reason := why_no_bayes(each.family, each.options, dim):
            warnings.warn(f"bayes is left out on {each.name}: {reason}", stacklevel=2)

    size = None if pool is None else len(pool)
    device_name = choose_device(device, map(guard.module_of, chain(*models.values())))
    condition = Condition(dim, points, noise_variance, size, 0, seed, device_name)
    fallback = guard.CpuFallback() if device == "auto" else None
    vetted = {
        name: guard.vetted_replicates(name, each, condition, pool, chosen, batch_size, fallback)
        for name, each in models.items()
    }
    with_bayes = bool(vetted) or "bayes" in listed  # a user's predictor is checked against it
    rows, paired_se = score_with_paired_se(
        vetted | listed, condition, pool, prompts, chosen, with_bayes
    )
    by_k = tables.against_k(rows)
    plain = ("gaussian", "gaussian", GAUSSIAN.options)
    if plain not in [(each.name, each.family, each.options) for each in chosen if each.family]:
        by_k["exact"] = np.nan  # a scaled distribution, or a user's, may be named gaussian too
    return Evaluation(by_k, tables.against_m(rows), paired_se)


def _refuse_large(dim: int, points: int, prompts: int) -> None:
    at_once = min(BLOCK, max(PROBE_PROMPTS, prompts))
    if at_once * dim * points > _LARGEST_BATCH:
        raise ValueError(
            f"dim × points is {dim * points:,}, past the limit of {_LARGEST_BATCH // at_once:,} "
            f"for scoring {at_once:,} prompts at a time: lower dim, points or prompts"
        )


def _as_list(values: object) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]


def _baselines(given: Iterable[str], has_pool: bool) -> dict[str, Baseline]:
    if isinstance(given, Mapping) or any(map(callable, given := _as_list(given))):
        raise ValueError(
            "baselines must be a list of names; for other options, pass "
            "`baseline(name, **options)` among the predictors"
        )
    found = [look_up(each, {}, has_pool) for each in given]
    return {each.built_in: each for each in found}


def _named(predictors: object, name: str, baselines: Iterable[str]) -> dict[str, list[object]]:
    """Check the predictors' names, and return each model's replicates under its name."""
    if not isinstance(predictors, Mapping | torch.nn.ModuleDict):
        predictors = {names.checked(name): predictors}
    elif name != "model":
        raise ValueError("name is for one predictor: several take their names from their keys")
    models = {names.checked(key): _replicates(model) for key, model in predictors.items()}
    if empty := [key for key, replicates in models.items() if not replicates]:
        raise ValueError(f"{empty[0]} is an empty list: give it at least one replicate")
    if taken := models.keys() & {"ridge", "dmmse", *baselines}:
        raise ValueError(f"the name {min(taken)} is a baseline's: give your predictor another")
    return models


def _replicates(model: object) -> list[object]:
    """List a model's replicates. A subclass of `ModuleList` counts as one model."""
    is_list = isinstance(model, list | tuple) and not callable(model)
    return _as_list(model) if is_list or type(model) is torch.nn.ModuleList else [model]


def _distributions(given: object, pool: Tensor | None, dim: int, points: int) -> list[Distribution]:
    if given is None:
        return default_distributions(pool)
    if isinstance(given, Mapping) or not (sources := _as_list(given)):
        raise ValueError("distributions must be a list of one or more; `distribution` names each")
    if all(isinstance(source, np.ndarray | Tensor) for source in sources):
        sources = [sources]  # one pair (x, y)
    chosen = [as_distribution(source, pool is not None) for source in sources]
    names.refuse_repeats("distributions", [each.name for each in chosen])
    for each in chosen:
        refuse_wrong_size(each, dim, points)
        refuse_single_prompt(each)
    return chosen
