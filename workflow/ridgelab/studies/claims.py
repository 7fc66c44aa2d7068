"""Statements that a run checks against its own numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

STANDARD_ERRORS = 4  # what a statistical claim allows
_COLUMNS = ["id", "kind", "claim", "expected", "measured", "tolerance", "holds", "relation"]


@dataclass(frozen=True)
class Claim:
    """That `measured` stands in `relation` to `expected`. `claim` says what was measured."""

    id: str
    kind: Literal["exact", "statistical", "timing"]
    claim: str
    expected: float
    measured: float
    tolerance: float
    relation: Literal["equals", "at least", "above"] = "equals"

    @property
    def holds(self) -> bool:
        """The tolerance counts in favour of `equals` and `at least`, and against `above`."""
        excess = self.measured - self.expected
        if self.relation == "equals":
            return bool(abs(excess) <= self.tolerance)
        if self.relation == "at least":
            return bool(excess >= -self.tolerance)
        return bool(excess > self.tolerance)


def equal(name: str, text: str, expected: float, measured: float, tolerance: float) -> Claim:
    """A statistical claim that `measured` is `expected`."""
    return Claim(name, "statistical", text, expected, measured, tolerance)


def not_negative(name: str, text: str, measured: float, tolerance: float) -> Claim:
    """A statistical claim that `measured` is at least 0. It fails when the data say otherwise."""
    return Claim(name, "statistical", text, 0.0, measured, tolerance, "at least")


def positive(name: str, text: str, measured: float, tolerance: float) -> Claim:
    """A statistical claim that `measured` is above 0. It holds when the data say so."""
    return Claim(name, "statistical", text, 0.0, measured, tolerance, "above")


def table(claims: Iterable[Claim]) -> pd.DataFrame:
    rows = [[getattr(claim, column) for column in _COLUMNS] for claim in claims]
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    for column in ("expected", "measured", "tolerance"):
        frame[column] = [float(f"{value:.6g}") for value in frame[column]]
    return frame


def join(**studies: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(studies, names=["study"]).reset_index(level="study")
