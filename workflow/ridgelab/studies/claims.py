"""Statements that a run checks against its own numbers."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from typing import Literal

import pandas as pd

STANDARD_ERRORS = 4  # what a statistical claim allows


@dataclass(frozen=True)
class Claim:
    """A row of `claims.csv`. `claim` is a plain sentence that says what `measured` is."""

    id: str
    kind: Literal["exact", "statistical", "timing"]
    claim: str
    expected: float
    measured: float
    tolerance: float
    holds: bool


def equal(name: str, text: str, expected: float, measured: float, tolerance: float) -> Claim:
    """A statistical claim that `measured` is `expected`."""
    holds = bool(abs(measured - expected) <= tolerance)
    return Claim(name, "statistical", text, expected, measured, tolerance, holds)


def not_negative(name: str, text: str, measured: float, tolerance: float) -> Claim:
    """A statistical claim that `measured` is at least 0. It fails when the data say otherwise."""
    return Claim(name, "statistical", text, 0.0, measured, tolerance, bool(measured > -tolerance))


def positive(name: str, text: str, measured: float, tolerance: float) -> Claim:
    """A statistical claim that `measured` is above 0. It holds when the data say so."""
    return Claim(name, "statistical", text, 0.0, measured, tolerance, bool(measured > tolerance))


def table(claims: Iterable[Claim]) -> pd.DataFrame:
    rows = [asdict(claim) for claim in claims]
    frame = pd.DataFrame(rows, columns=[field.name for field in fields(Claim)])
    for column in ("expected", "measured", "tolerance"):
        frame[column] = [float(f"{value:.6g}") for value in frame[column]]
    return frame


def join(**studies: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(studies, names=["study"]).reset_index(level="study")
