"""Make the transformer study's tables, find its thresholds, and check its claims.

Δ to an estimator is the mean squared difference from its predictions, divided by D. A threshold is
the pool size M at which the model stops acting like dMMSE and starts acting like ridge. dMMSE
averages over the M training tasks. `delta_difference` is Δ to ridge minus Δ to dMMSE. Replicates
are models trained alike from different seeds. `paths` scores interpolations between two tasks.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ridgelab.icl.scoring import tables
from ridgelab.studies import claims
from ridgelab.studies.claims import STANDARD_ERRORS, Claim
from ridgelab.studies.transformer.recipes import refuse_mixed

_PATH_COLUMNS = [*tables.SETTING, "M", "estimator", "alpha", "mse_per_dim", "se", "prompts"]
_PATH_COLUMNS += ["replicates", "replicate_sd", "batch_size"]


def summarise(
    scores: Sequence[pd.DataFrame], paths: Sequence[pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    rows = pd.concat(scores, ignore_index=True)
    refuse_mixed(rows)
    final = rows[rows.step == rows.steps]
    training = _for_each(["step", "batch_size"], rows[rows.estimator == "transformer"], _training)
    along_paths = pd.concat(paths) if paths else pd.DataFrame(columns=_PATH_COLUMNS)

    models = final.query("estimator == 'transformer' and distribution == 'gaussian' and K == 1")
    if models.replicate.notna().any():
        models = models.dropna(subset="replicate")  # leaves out the rows of means over replicates
    models = models[np.isfinite(models.M)].fillna({"replicate": 0}).reset_index(drop=True)
    models = models.astype({"M": int})
    return {
        "mse_vs_k": _baselines_once(_for_each(["batch_size"], final, tables.against_k)),
        "mse_vs_m": _baselines_once(_for_each(["batch_size"], final, tables.against_m)),
        "training": training.sort_values(["M", "distribution", "batch_size", "step"]),
        "paths": _baselines_once(along_paths[_PATH_COLUMNS]),
        "threshold": thresholds(models),
        "claims": claims.table(_claims(models) if len(models) else []),
    }


def _for_each(
    keys: list[str], rows: pd.DataFrame, table: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """Apply `table` to each group of rows with the same `keys`, and stack the results."""
    groups = rows.groupby(keys)
    return pd.concat(table(part).assign(**dict(zip(keys, at, strict=True))) for at, part in groups)


def _training(rows: pd.DataFrame) -> pd.DataFrame:
    """Make the rows of one training step, adding `delta_blend`.

    That is the model's Δ to the closest blend of the baselines, w dMMSE + (1 − w) ridge, where w is
    `dmmse_weight`. It follows from Pythagoras' theorem.
    """
    table, gap = tables.against_m(rows), tables.averages(rows).baseline_gap
    return table.assign(delta_blend=table.delta_ridge - table.dmmse_weight**2 * gap)


def _baselines_once(table: pd.DataFrame) -> pd.DataFrame:
    """Keep one copy of the rows of ridge and dMMSE, which were scored beside each batch size."""
    table = table.reset_index(drop=True)
    is_model = table.estimator == "transformer"
    kept = is_model | (table.batch_size == table.batch_size.min())
    table = table.assign(batch_size=table.batch_size.where(is_model).astype("Int64"))
    return table[kept].sort_values("M", kind="stable")


def _claims(models: pd.DataFrame) -> Iterator[Claim]:
    """Claim that models are near dMMSE at the least M and ridge at the largest, and beat dMMSE.

    A claim must hold for every replicate and batch size, so it is measured on the worst of them.
    """
    if models.M.nunique() > 1:
        ends = [("dMMSE", "ridge", models.M.min(), 1), ("ridge", "dMMSE", models.M.max(), -1)]
        for near, far, size, sign in ends:
            here = models[size == models.M]
            row = here.loc[(sign * here.delta_difference / here.delta_difference_se).idxmin()]
            yield claims.positive(
                f"nearer_{near.lower()}",
                f"On gaussian at M = {size}, every transformer is nearer to {near} than to {far} "
                "(the worst one's difference of the two Δ)",
                sign * row.delta_difference,
                STANDARD_ERRORS * row.delta_difference_se,
            )
    lead = -models.excess_dmmse / models.excess_dmmse_se
    row = models.loc[lead[lead.groupby(models.M).idxmin()].idxmax()]
    yield claims.positive(
        "beats_dmmse",
        "At some M every transformer beats dMMSE on gaussian "
        f"(the worst one's lead in MSE/D at M = {row.M})",
        -row.excess_dmmse,
        STANDARD_ERRORS * row.excess_dmmse_se,
    )


# Thresholds

_THRESHOLD_COLUMNS = [*tables.SETTING, "threshold", "M_below", "M_above", "definition"]
_THRESHOLD_COLUMNS += ["batch_size", "larger_batch_size", "replicates", "low", "high"]


def thresholds(models: pd.DataFrame) -> pd.DataFrame:
    """Find the thresholds, from a row of scores on Gaussian tasks for each trained model.

    There are two definitions. By `equal_delta`, the threshold is the M at which Δ to ridge falls
    below Δ to dMMSE. By `batch_size`, which is that of Raventós et al., it is the M at which a
    larger batch stops taking the model away from ridge.
    """
    by_size = {
        size: rows.pivot(index="M", columns="replicate")
        for size, rows in models.groupby("batch_size")
    }
    found = [
        row | {"definition": "equal_delta", "batch_size": size}
        for size, scores in by_size.items()
        for row in _with_intervals(scores["delta_difference"])
    ]
    found += [
        row | {"definition": "batch_size", "batch_size": small, "larger_batch_size": large}
        for small, large in pairwise(by_size)
        for row in _with_intervals(by_size[large]["delta_ridge"] - by_size[small]["delta_ridge"])
    ]
    rows = [models[tables.SETTING].to_dict("records")[0] | row for row in found]
    return pd.DataFrame(rows, columns=_THRESHOLD_COLUMNS).astype({"larger_batch_size": "Int64"})


def _with_intervals(differences: pd.DataFrame) -> Iterator[dict[str, float]]:
    """Find where the mean over replicates falls through 0, and where each replicate does.

    `differences` has a row for each M, and a column for each replicate.
    """
    replicates = [differences[column] for column in differences]
    for threshold, below, above in _crossings(differences.mean(axis=1)):
        per_replicate = [_nearest_crossing(each, threshold) for each in replicates]
        interval = (
            {"low": min(per_replicate), "high": max(per_replicate)}
            if len(per_replicate) > 1
            else {}
        )
        crossing = {"threshold": threshold, "M_below": below, "M_above": above}
        yield crossing | interval | {"replicates": len(per_replicate)}


def _nearest_crossing(differences: pd.Series, size: float) -> float:
    """Find the crossing nearest to `size`. Give 0 or ∞ if there is none within the range of M."""
    outside = math.inf if differences.iloc[-1] > 0 else 0.0
    found = [threshold for threshold, _, _ in _crossings(differences)]
    return min(found, key=lambda threshold: abs(math.log(threshold / size)), default=outside)


def _crossings(differences: pd.Series) -> Iterator[tuple[float, int, int]]:
    """Find each fall through 0, interpolated linearly in log M, with the M on either side of it."""
    for (below, before), (above, after) in pairwise(differences.items()):
        if before > 0 >= after:
            yield below * (above / below) ** (before / (before - after)), int(below), int(above)
