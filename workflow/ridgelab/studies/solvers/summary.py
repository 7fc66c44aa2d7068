"""From the conditions' rows to the study's tables: a function for the tables of each figure."""

import pandas as pd

from ridgelab.studies.solvers.exponents import Fit, fit_exponents, with_rates
from ridgelab.studies.solvers.fastest import fastest

_NO_TIMINGS = (
    "solver stage variable n d k seconds q1 q3 repeats device threads hardware"  # their columns
)


def of_sweeps(sweeps: list[pd.DataFrame], fit: Fit) -> dict[str, pd.DataFrame]:
    rows = pd.concat(sweeps or [pd.DataFrame(columns=_NO_TIMINGS.split())], ignore_index=True)
    timings, exponents = fit_exponents(rows, fit)
    timings = with_rates(timings).astype({"n": "Int64", "k": "Int64"})
    return {"timings": timings, "exponents": exponents}


def of_convergence(curves: list[pd.DataFrame], times: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"convergence": pd.concat(curves, ignore_index=True), "convergence_time": times}


def of_race(race: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"race": race.astype({"steps": "Int64"}), "fastest": fastest(race)}
