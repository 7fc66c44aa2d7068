"""The transformer study's summary tables and claims."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ridgelab.icl.scoring import tables
from ridgelab.icl.scoring.tables import SETTING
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
        models = models.dropna(subset="replicate")  # and leave out their means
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
    groups = rows.groupby(keys)
    return pd.concat(table(part).assign(**dict(zip(keys, at, strict=True))) for at, part in groups)


def _training(rows: pd.DataFrame) -> pd.DataFrame:
    """`delta_blend` is Δ to w dMMSE + (1 − w) ridge at w = `dmmse_weight`, by Pythagoras."""
    table, gap = tables.against_m(rows), tables.averages(rows).baseline_gap
    return table.assign(delta_blend=table.delta_ridge - table.dmmse_weight**2 * gap)


def _baselines_once(table: pd.DataFrame) -> pd.DataFrame:
    """They were scored beside each batch size, and have none themselves."""
    table = table.reset_index(drop=True)
    is_model = table.estimator == "transformer"
    kept = is_model | (table.batch_size == table.batch_size.min())
    table = table.assign(batch_size=table.batch_size.where(is_model).astype("Int64"))
    return table[kept].sort_values("M", kind="stable")


def _claims(models: pd.DataFrame) -> Iterator[Claim]:
    """Each must hold for every replicate and batch size, so it is measured on the worst."""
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


# The M at which a transformer leaves dMMSE for ridge, by each of two definitions.

_COLUMNS = [*SETTING, "threshold", "M_below", "M_above", "definition"]
_COLUMNS += ["batch_size", "larger_batch_size", "replicates", "low", "high"]


def thresholds(models: pd.DataFrame) -> pd.DataFrame:
    """From the scorer's rows on `gaussian`: one for each M, batch size and `replicate`.

    `equal_delta` is where Δ to ridge falls below Δ to dMMSE. `batch_size`, which is that of
    Raventós et al., is where a larger batch stops taking the model away from ridge.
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
    rows = [models[SETTING].to_dict("records")[0] | row for row in found]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"larger_batch_size": "Int64"})


def _with_intervals(differences: Any) -> Iterator[dict[str, Any]]:
    """Each crossing of the mean of the columns, and the range of the columns' own crossings."""
    replicates = [differences[column] for column in differences]
    for threshold, below, above in _crossings(differences.mean(axis=1)):
        own = [_nearest_crossing(each, threshold) for each in replicates]
        interval = {"low": min(own), "high": max(own)} if len(own) > 1 else {}
        place = {"threshold": threshold, "M_below": below, "M_above": above}
        yield place | interval | {"replicates": len(own)}


def _nearest_crossing(differences: pd.Series, size: float) -> float:
    """0 or ∞ if it lies outside the range of M."""
    outside = math.inf if differences.iloc[-1] > 0 else 0.0
    found = [threshold for threshold, _, _ in _crossings(differences)]
    return min(found, key=lambda threshold: abs(math.log(threshold / size)), default=outside)


def _crossings(differences: Any) -> Iterator[tuple[float, int, int]]:
    """Each fall through 0, interpolated linearly in log M, and the M on either side of it."""
    for (below, before), (above, after) in pairwise(differences.items()):
        if before > 0 >= after:
            yield below * (above / below) ** (before / (before - after)), int(below), int(above)
