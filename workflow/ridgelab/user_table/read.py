"""Read a target and its features from a table as people save it. Nothing is guessed in silence."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import Cells, matching_columns, split
from ridgelab.user_table.numbers import TableWarning, is_numeric, read_numbers

_MAX_LINES_IN_WARNING = 10  # line numbers in a warning
_SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class UserTable:
    """The complete rows. The arrays hold Python numbers if an integer is too large for a float."""

    features: list[str]
    target: str
    x: NDArray[Any]  # (rows, features)
    y: NDArray[Any]
    lines: NDArray[np.int64]  # where each row is in the file
    dropped_rows: int
    origins: dict[str, str] = field(default_factory=dict)  # each date feature's day 0, in ISO form


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """Every row of data, in the file's order."""

    x: NDArray[Any]  # (rows, features), with NaN where a value is missing
    lines: NDArray[np.int64]
    text: Sequence[Sequence[str]]  # for each feature, each cell as it is written


def read_table(
    file: Path,
    target: str,
    features: Sequence[str] | None = None,
    decimal: str | None = None,
    *,
    missing: Sequence[str] = (),
    header: bool = True,
) -> UserTable:
    """By default the features are all other columns of numbers, and `decimal` is inferred.

    Raises ValueError with the file, line and column of a fault, and warns of what is left out.
    """
    try:
        content = file.read_bytes()
    except OSError as error:
        raise OSError(f"cannot read {file}: {error.strerror}") from None
    try:
        return _read(split(content, [target, *(features or ())]), target, features, decimal)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def read_features(
    file: Path,
    features: Sequence[str],
    decimal: str | None = None,
    *,
    missing: Sequence[str] = (),
    header: bool = True,
    origins: Mapping[str, str] = {},
) -> FeatureRows:
    """The rows to predict. The features in `origins` hold dates, which count from there."""
    cells = split(file.read_bytes(), features)
    used = [_column_index(cells, name) for name in features]
    x = np.array([read_numbers(cells, k, used, decimal) for k in used], float).T
    return FeatureRows(x, np.array(cells.lines), [cells.columns[k] for k in used])


def _read(
    cells: Cells, target: str, features: Sequence[str] | None, decimal: str | None
) -> UserTable:
    target_index = _column_index(cells, target)
    used = [
        _column_index(cells, name) for name in features or _numeric_columns(cells, target_index)
    ] + [target_index]
    names = [" ".join(cells.header[k].split()) for k in used]
    for place, name in enumerate(names):
        if name in names[:place]:
            raise ValueError(f"column {name!r} is used twice, as a feature or as the target")

    columns = [read_numbers(cells, k, used, decimal) for k in used]
    values, lines = np.array(columns, float).T, np.array(cells.lines)
    missing = np.isnan(values)
    dropped = missing.any(axis=1)
    where = ", ".join(repr(name) for name, gap in zip(names, missing.any(0), strict=True) if gap)
    if dropped.all():
        raise ValueError(f"every row has a missing value, in {where}")
    if count := int(dropped.sum()):
        listed = ", ".join(map(str, lines[dropped][:_MAX_LINES_IN_WARNING]))
        listed += ", ..." * (count > _MAX_LINES_IN_WARNING)
        plural = "s" * (count > 1)
        _warn(f"dropped {count} row{plural} with a missing value in {where}: line{plural} {listed}")
    if not dropped[-1] and any(_SUMMARY_LABEL.fullmatch(column[-1]) for column in cells.columns):
        _warn(f"line {lines[-1]} looks like a total or mean of the rows, but is fitted as data")
    if np.abs(values[~dropped]).max() >= 2**53:
        values = np.array(columns, object).T
    values = values[~dropped]
    return UserTable(names[:-1], names[-1], values[:, :-1], values[:, -1], lines[~dropped], count)


def _column_index(cells: Cells, name: str) -> int:
    first, *others = matching_columns(name, cells.header)
    if others:
        raise ValueError(
            f"line {cells.header_line}: columns {first + 1} and {others[0] + 1} are both named "
            f"{name!r}: rename one"
        )
    return first


def _numeric_columns(cells: Cells, target: int) -> list[str]:
    numeric, unused = [], []
    for k, (name, column) in enumerate(zip(cells.header, cells.columns, strict=True)):
        if k != target and name and is_numeric(column):
            numeric.append(name)
        elif k != target and any(column):
            unused.append(repr(name) if name else f"column {k + 1}")
    if not numeric:
        found = f"; {', '.join(unused)} has text or no name" if unused else ""
        raise ValueError(f"line {cells.header_line}: no other column has numbers to fit by{found}")
    if unused:
        _warn(f"not used as features, having text or no name: {', '.join(unused)}")
    return numeric


def _warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=4)
