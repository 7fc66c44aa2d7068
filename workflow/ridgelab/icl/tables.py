"""From the rows of single pools to the tables against K and against M."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ridgelab.icl.risk import LARGEST_DIM, ridge_risk

SETTING = ["dim", "points", "noise_variance"]
KEYS = [*SETTING, "M", "distribution", "estimator"]


def over_pools(rows: pd.DataFrame, keys: Sequence[str], errors: dict[str, str]) -> pd.DataFrame:
    """Average each quantity in `errors`, which also names the column of its standard error."""
    squared = rows.assign(**{se: rows[se] ** 2 for se in errors.values()})
    groups = squared.groupby(list(keys), sort=False, dropna=False)
    table = pd.DataFrame({"prompts": groups.prompts.sum(), "pools": groups.size()})
    for quantity, se in errors.items():
        table[quantity] = groups[quantity].mean()
        table[se] = np.sqrt(groups[se].mean() / table.pools)
        table[f"{quantity}_pool_sd"] = groups[quantity].std()
    return table.assign(median=groups["median"].mean()).reset_index()


def averages(rows: pd.DataFrame) -> pd.DataFrame:
    """Every quantity that is averaged over K. The rows repeat them at each K."""
    errors = {se.removesuffix("_se"): se for se in rows.columns if se.endswith("_se")}
    del errors["excess"]  # which is at each K
    return over_pools(rows[rows.K == 1], KEYS, errors)


def against_k(rows: pd.DataFrame) -> pd.DataFrame:
    table = over_pools(rows, [*KEYS, "K"], {"mse": "se"}).assign(exact=np.nan)
    known = table[(table.estimator == "ridge") & (table.distribution == "gaussian")]
    for (dim, points, variance), part in known.groupby(SETTING):
        if variance == 0 or dim <= LARGEST_DIM:
            table.loc[part.index, "exact"] = ridge_risk(dim, points, variance)[part.K - 1]
    return table[[*KEYS, "K", "mse", "se", "prompts", "median", "exact"]]


def against_m(rows: pd.DataFrame) -> pd.DataFrame:
    table = averages(rows).rename(
        columns={"mse_per_dim_se": "se", "mse_per_dim_pool_sd": "pool_sd"}
    )
    deltas = ["delta_ridge", "delta_dmmse"]
    spreads = [f"{delta}_{kind}" for kind in ("se", "pool_sd") for delta in deltas]
    return table[[*KEYS, "mse_per_dim", "se", "pool_sd", *deltas, "prompts", "pools", *spreads]]
