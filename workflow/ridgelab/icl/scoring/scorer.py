"""Score estimators on the same prompts of each distribution, beside ridge, dMMSE and Bayes.

An estimator is a named method, and a predictor is the function (x, y) → predictions that runs it. A
condition fixes the sizes, the noise and the pool of M tasks. Bayes is the best possible predictor
on a distribution: ridge on Gaussian tasks, and dMMSE on the pool's tasks.
"""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ridgelab.icl.baselines.bayes import posterior_mean
from ridgelab.icl.baselines.problem import Baseline, Problem, Ridge
from ridgelab.icl.distributions.recipe import GAUSSIAN, POOL
from ridgelab.icl.distributions.registry import DISTRIBUTIONS, rank_of_x, why_no_bayes
from ridgelab.icl.kernels.dmmse.order import neighbours_together
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import BLOCK, Batch, Distribution, Sampler, feed
from ridgelab.icl.scoring import beats_bayes
from ridgelab.icl.scoring.tally import Tally
from ridgelab.progress import progress

DEFAULT_PROMPTS = 16_384  # for a distribution that is not a fixed set
# How many numbers a batch's x may hold. A CPU is quickest while they stay in its cache, and a GPU
# needs enough work to hide the cost of launching kernels. The size sets the order of the sums, so
# it must not depend on the number of threads.
_BATCH_VALUES = {"cpu": 2**21, "cuda": 2**22}
_MAX_BLOCKS_PER_BATCH = 64
_SAMPLE_VALUES = 2**20  # the most numbers that are drawn to choose a precision
# The name of a Bayes predictor that is computed only for comparison. No user can choose this name.
_UNLISTED_BAYES = ""
# On these, least squares predicts 0 or a fitted value, so its error always has a variance.
_LIGHT_TAILED = ("orthogonal_query", "repeated_query")

# A user's estimator is a list of replicates, usually one, from `guard.vetted_replicates`.
Estimators = Mapping[str, Baseline | Sequence[Predictor]]


def default_distributions(pool: Tensor | None) -> list[Distribution]:
    return [GAUSSIAN] if pool is None else [POOL, GAUSSIAN]


def score(
    estimators: Estimators,
    condition: Condition,
    pool: Tensor | None,
    prompts: int | None,
    distributions: Sequence[Distribution] | None = None,
) -> pd.DataFrame:
    """Score the estimators, and return a row for each distribution, estimator and K.

    Ridge is always added, and so is dMMSE if there is a pool. An estimator with replicates also
    has rows for each of them, in which `replicate` is set. `bayes` is left out where it cannot be
    computed. A user's predictor that beats the Bayes predictor gets a warning.
    """
    return score_with_paired_se(estimators, condition, pool, prompts, distributions)[0]


def score_with_paired_se(
    estimators: Estimators,
    condition: Condition,
    pool: Tensor | None,
    prompts: int | None,
    distributions: Sequence[Distribution] | None,
    with_bayes: bool = True,
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Return `score`'s rows, and each distribution's `Tally.paired_se` under its name.

    Without `with_bayes`, the Bayes predictor is not computed, which can save most of the time.
    """
    # Only CUDA and the CPU have the float64 that the baselines and the sums need.
    if not condition.device.startswith("cuda"):
        condition = replace(condition, device="cpu")
    estimators = dict(estimators)
    estimators.setdefault("ridge", Baseline("ridge", lambda on: on.ridge(on.noise_variance)))
    tasks = None
    if pool is not None:
        tasks = _for_baselines(pool, condition.device)
        estimators.setdefault("dmmse", Baseline("dmmse", lambda on: on.dmmse(tasks)))
    parts, paired_se = [], {}
    for distribution in distributions or default_distributions(pool):
        sampler = condition.sampler(distribution, pool)
        part, tally = _on_distribution(estimators, condition, tasks, prompts, sampler, with_bayes)
        parts.append(part)
        paired_se[distribution.name] = tally.paired_se()
    rows = pd.concat(parts, ignore_index=True)
    if from_user := [name for name, each in estimators.items() if not isinstance(each, Baseline)]:
        _warn_if_bayes_is_beaten(rows[rows.estimator.isin(from_user)])
    return rows, paired_se


def _for_baselines(pool: Tensor, device: str) -> Tensor:
    """Put a pool on `device`, in the order that makes dMMSE fastest. Do not draw from it."""
    tasks = pool.detach().to(device)
    return neighbours_together(tasks) if tasks.is_cpu else tasks


def _on_distribution(
    estimators: Estimators,
    condition: Condition,
    pool: Tensor | None,
    prompts: int | None,
    sampler: Sampler,
    with_bayes: bool,
) -> tuple[pd.DataFrame, Tally]:
    """Score the estimators on one sampler's prompts. Return the rows, and the sums behind them."""
    dim, points, device = condition.dim, condition.points, condition.device
    distribution = sampler.distribution
    prompts = sampler.available(prompts or (distribution.shape or [DEFAULT_PROMPTS])[0])
    predictors, bayes_name = _build(estimators, condition, pool, sampler, with_bayes)
    blocks = _BATCH_VALUES[torch.device(device).type] // (BLOCK * points * dim)
    size = BLOCK * min(_MAX_BLOCKS_PER_BATCH, max(1, blocks))
    batches = [Batch(sampler, at, min(size, prompts - at)) for at in range(0, prompts, size)]

    replicates = {name: len(each) for name, each in predictors.items()}
    tally = Tally(replicates, bayes_name, prompts, points, dim, device)
    prefix = "" if pool is None else f"M = {condition.M}, pool {condition.pool}, "
    steps = progress(batches, f"{prefix}on {distribution.name}")
    with torch.no_grad():
        for _, batch in zip(steps, feed(batches, device), strict=True):
            predictions_of = cache(partial(_predictions, batch))
            tally.add([*map(predictions_of, chain(*predictors.values()))], batch[-1])

    shared = {"dim": dim, "points": points, "noise_variance": condition.noise_variance}
    shared |= {"M": np.nan if pool is None else len(pool), "pool": condition.pool}
    tables = []
    for name, results in sorted(tally.columns(), key=lambda row: list(predictors).index(row[0])):
        columns = {**shared, "distribution": distribution.name, "estimator": name}
        columns |= {"K": np.arange(1, points + 1), "prompts": prompts}
        if name != _UNLISTED_BAYES:
            tables.append(pd.DataFrame(columns | results))
    rows = pd.concat(tables, ignore_index=True)
    unpenalised = [
        n for n, (p, *_) in predictors.items() if isinstance(p, Ridge) and p.noise_variance == 0
    ]
    _mark_heavy_tails(rows, unpenalised, sampler)
    # Δ between the two baselines goes into every row, since a table need not keep their rows.
    return rows.assign(baseline_gap=rows.delta_ridge[rows.estimator == "dmmse"].max()), tally


def _build(
    estimators: Estimators,
    condition: Condition,
    pool: Tensor | None,
    sampler: Sampler,
    with_bayes: bool = True,
) -> tuple[dict[str, Sequence[Predictor]], str | None]:
    """Make the predictors for one distribution. Also return the Bayes predictor's name."""
    # Later prompts may hold somewhat larger values than these, for which `precision` leaves room.
    count = max(1, min(BLOCK, _SAMPLE_VALUES // (condition.points * condition.dim)))
    x, y, *_ = sampler.draw(sampler.available(count))
    source = sampler.distribution
    noise_variance, backend = condition.noise_variance, condition.backend
    problem = Problem(noise_variance, pool, source, backend, x, y, condition.device)
    unknown = why_no_bayes(source.family, source.options, condition.dim)
    bayes = posterior_mean(problem) if with_bayes and not unknown else None

    predictors: dict[str, Sequence[Predictor]] = {}
    for name, each in estimators.items():
        if not isinstance(each, Baseline):
            predictors[name] = each
        elif each.built_in != "bayes":
            predictors[name] = [each.make(problem)]
        elif bayes:
            predictors[name] = [bayes]
    if bayes is None:
        return predictors, None
    # If a listed estimator is the Bayes predictor, as ridge is on Gaussian tasks, use its name.
    bayes_name = {each[0]: name for name, each in predictors.items()}.get(bayes, _UNLISTED_BAYES)
    return predictors | {bayes_name: [bayes]}, bayes_name


def _predictions(batch: Sequence[Tensor], predictor: Predictor) -> Tensor:
    """Run a predictor on a batch. Column j of the result answers the query at K = j + 1."""
    if len(batch) == 2:  # x and y alone: the distribution has no separate queries
        return predictor(*batch)
    x, y, queries, labels = batch
    if answer := getattr(predictor, "answer", None):
        return answer(x, y, queries)
    # Each K has its own call. Prompts keep their full length, which some models need.
    columns = []
    for j in range(x.shape[1]):
        xs, ys = x.clone(), y.clone()
        xs[:, j], ys[:, j] = queries[:, j], labels[:, j]
        columns.append(predictor(xs, ys)[:, j].clone())
    return torch.stack(columns, 1)


def _mark_heavy_tails(rows: pd.DataFrame, least_squares: Collection[str], sampler: Sampler) -> None:
    """Mark in `rows` where the error of the estimators `least_squares` has no mean or variance.

    Unless the labels are exactly linear, the error has no mean where the number of examples is
    within 1 of x's rank, and no variance within 3. Those are the limits of the inverse Wishart's
    moments. A sample's mean there is a finite number that estimates nothing, so it becomes
    infinite, and a standard error becomes NaN.
    """
    family, options = sampler.distribution.family, sampler.distribution.options
    if family is None or family in _LIGHT_TAILED:
        return
    noisy = max(options.get("variances", [sampler.noise_variance])) > 0
    if DISTRIBUTIONS[family].linear and not noisy:
        return
    # With no example the prediction is 0. With one, a noiseless label may shrink as x does.
    chosen = rows.estimator.isin(least_squares)
    at_k = (rows.K - 1 - rank_of_x(options, sampler.dim)).abs().where(rows.K > (1 if noisy else 2))
    distance = at_k.where(chosen)
    means = ["mse", "excess", "delta_ridge_at_k", "delta_dmmse_at_k"]
    rows.loc[distance <= 1, means] += np.inf  # NaN stays NaN
    rows.loc[distance <= 3, ["se", "excess_se"]] = np.nan
    averages = [column for column in rows if f"{column}_se" in rows and column != "excess"]
    if (distance <= 1).any():
        rows.loc[chosen, averages] = rows.loc[chosen, averages].abs() + np.inf
        rows.loc[chosen, ["excess_less_delta", "delta_difference"]] = np.nan
        if "ridge" in least_squares:  # at σ² = 0, so every other estimator is infinitely far off
            rows["delta_ridge"], rows["delta_ridge_se"] = np.where(chosen, 0, np.inf), np.nan
            rows.loc[at_k <= 1, "delta_ridge_at_k"] = rows.delta_ridge
    if (distance <= 3).any():
        rows.loc[chosen, [f"{column}_se" for column in averages]] = np.nan


def _warn_if_bayes_is_beaten(rows: pd.DataFrame) -> None:
    found = beats_bayes.over_bayes(rows).query("lead > allowed")
    for row in found.drop_duplicates(["distribution", "estimator"]).itertuples():
        warnings.warn(
            f"{row.estimator} beats the Bayes predictor on {row.distribution}, which is impossible "
            f"without seeing the label: its MSE {row.where} is lower by {row.lead:.3g}, where "
            f"sampling and rounding allow {row.allowed:.2g}. It may read ahead in a way that the "
            "leak check missed, or have been trained on these prompts.",
            RuntimeWarning,
            stacklevel=4,
        )
