"""The transformer study's summary tables, its threshold and its claims."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import pandas as pd

from ridgelab.icl import tables
from ridgelab.studies import claims
from ridgelab.studies.claims import STANDARD_ERRORS, Claim

_PATH_COLUMNS = [*tables.SETTING, "M", "estimator", "alpha", "mse_per_dim", "se", "prompts"]


def summarise(
    scores: Sequence[pd.DataFrame], paths: Sequence[pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    rows = pd.concat(scores, ignore_index=True)
    final = rows[rows.step == rows.step.max()]
    steps = rows[rows.estimator == "transformer"].groupby("step")
    training = pd.concat(tables.against_m(part).assign(step=step) for step, part in steps)
    model = tables.averages(final).query(
        "estimator == 'transformer' and distribution == 'gaussian'"
    )
    return {
        "mse_vs_k": tables.against_k(final),
        "mse_vs_m": tables.against_m(final),
        "training": training.sort_values(["M", "distribution", "step"]),
        "paths": pd.concat(paths) if paths else pd.DataFrame(columns=_PATH_COLUMNS),
        "threshold": crossings(model),
        "claims": claims.table(_claims(model)),
    }


def crossings(model: pd.DataFrame) -> pd.DataFrame:
    """Each M at which Δ to ridge falls below Δ to dMMSE, interpolated linearly in log M."""
    rows = []
    for low, high in pairwise(model.sort_values("M").itertuples()):
        above, below = low.delta_difference, -high.delta_difference
        if above > 0 and below >= 0:
            threshold = low.M * (high.M / low.M) ** (above / (above + below))
            rows.append([low.dim, low.points, low.noise_variance, threshold, low.M, high.M])
    return pd.DataFrame(rows, columns=[*tables.SETTING, "threshold", "M_below", "M_above"])


def _claims(model: pd.DataFrame) -> Iterator[Claim]:
    if len(model) > 1:
        ends = [("dMMSE", "ridge", model.M.idxmin(), 1), ("ridge", "dMMSE", model.M.idxmax(), -1)]
        for near, far, index, sign in ends:
            row = model.loc[index]
            yield claims.positive(
                f"nearer_{near.lower()}",
                f"On gaussian at M = {row.M}, the transformer is nearer to {near} than to {far} "
                "(the difference of the two Δ)",
                sign * row.delta_difference,
                STANDARD_ERRORS * row.delta_difference_se,
            )
    row = model.loc[(model.excess_dmmse / model.excess_dmmse_se).idxmin()]
    yield claims.positive(
        "beats_dmmse",
        f"At some M the transformer beats dMMSE on gaussian (its lead in MSE/D at M = {row.M})",
        -row.excess_dmmse,
        STANDARD_ERRORS * row.excess_dmmse_se,
    )
