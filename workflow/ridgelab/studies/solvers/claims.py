"""The study's claims, from its tables."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from ridgelab.studies import claims
from ridgelab.studies.claims import STANDARD_ERRORS, Claim
from ridgelab.studies.solvers.exponents import Fit

ROUNDING = 1e-9  # of the first excess cost
# A stage has one term, and so one exponent at every size. A whole call has several.
CLAIMED = {
    ("cholesky", "gram"): "building A",
    ("cholesky", "factor"): "Cholesky's factorisation",
    ("gd", "iterate"): "gradient descent's loop",
    ("sgd", "iterate"): "SGD's loop",
}


def check(
    exponents: pd.DataFrame, curves: pd.DataFrame, unbiased: pd.DataFrame, fit: Fit
) -> pd.DataFrame:
    return claims.table([*complexity(exponents, fit), *descent(curves), *unbiasedness(unbiased)])


def complexity(exponents: pd.DataFrame, fit: Fit) -> Iterator[Claim]:
    for row in exponents.dropna().to_dict("records"):
        solver, stage, variable = row["solver"], row["stage"], row["variable"]
        if (solver, stage) not in CLAIMED:
            continue
        yield _near(
            f"{solver}_{stage}_{variable}",
            "timing",
            f"The exponent of {variable} in the time of {CLAIMED[solver, stage]}",
            row["theory"],
            row["measured"],
            fit["cubic_tolerance" if row["theory"] == 3 else "tolerance"],
        )


def descent(curves: pd.DataFrame) -> Iterator[Claim]:
    gd = curves[curves["solver"] == "gd"]
    yield _near(
        "gd_closed_form",
        "exact",
        "Gradient descent's excess cost follows its closed form: the largest gap, as a share of "
        "the first excess",
        0,
        ((gd["excess"] - gd["theory"]).abs() / gd["initial"]).max().round(12),
        ROUNDING,
    )
    yield _near(
        "gd_rate",
        "exact",
        "Gradient descent converges at least at its theoretical rate: the most by which it is "
        "above that bound, as a share of the first excess",
        0,
        ((gd["excess"] - gd["bound"]).clip(lower=0) / gd["initial"]).max().round(12),
        ROUNDING,
    )


def unbiasedness(table: pd.DataFrame) -> Iterator[Claim]:
    last = table.iloc[-1]  # a bias would show first where the noise is least
    yield _near(
        "sgd_unbiased",
        "statistical",
        f"The SGD gradient is unbiased: the error of a mean of {int(last['samples']):,} samples, "
        "over what their variance alone explains",
        1,
        last["error"] / last["theory"],
        STANDARD_ERRORS * last["error_se"] / last["theory"],
    )
    if len(table) > 1:
        x = np.log(table["samples"])
        weights = (x - x.mean()) / (len(x) * x.var(ddof=0))  # the slope is linear in log error
        yield _near(
            "sgd_gradient_rate",
            "statistical",
            "The exponent of m in the error of a mean of m sampled gradients",
            -0.5,
            weights @ np.log(table["error"]),
            STANDARD_ERRORS * float(np.linalg.norm(weights * table["error_se"] / table["error"])),
        )


def _near(
    name: str,
    kind: Literal["exact", "statistical", "timing"],
    text: str,
    expected: float,
    measured: float,
    tolerance: float,
) -> Claim:
    return Claim(name, kind, f"{text}.", expected, measured, tolerance)
