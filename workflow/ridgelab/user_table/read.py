"""Read a target and its features from a table as people save it. Nothing is guessed in silence."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.body import data_rows
from ridgelab.user_table.cells import Cells, Column, gather
from ridgelab.user_table.dates import DAY, as_origin, read_dates
from ridgelab.user_table.decimal_mark import decimal_mark
from ridgelab.user_table.header import SEARCH_LINES, with_header
from ridgelab.user_table.headerless import without_header
from ridgelab.user_table.kinds import holds_dates, is_numeric
from ridgelab.user_table.messages import list_lines, warn
from ridgelab.user_table.numbers import read_numbers
from ridgelab.user_table.rows import split_rows
from ridgelab.user_table.suspects import warn_of_counter, warn_of_sentinel
from ridgelab.user_table.text import open_text
from ridgelab.user_table.totals import closing_labels, find_totals


@dataclass(frozen=True, eq=False)
class UserTable:
    """The complete rows. The arrays hold Python numbers if an integer is too large for a float."""

    features: list[str]
    target: str
    x: NDArray[Any]  # (rows, features)
    y: NDArray[Any]
    lines: NDArray[np.int64]  # where each row is in the file
    dropped_rows: int  # for a missing value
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

    `missing` lists further marks for a missing value. With no header, the columns are named 1, 2,
    and so on. Raises ValueError with the file, line and column of a fault, and warns of what is
    left out.
    """
    with _naming(file):
        wanted, by_default = [target, *(features or ())], not features
        cells = _read_cells(file, wanted, decimal, missing, header, keep_all=by_default)
        marks = _marks(missing) | closing_labels(cells)
        features = features or _default_features(cells, target, _marks(missing))
        columns = [cells.column(name).without(marks) for name in [*features, target]]
        names = _distinct_names(columns)
        dates = [k for k, column in enumerate(columns[:-1]) if holds_dates(column)]
        values = _read_values(columns, dict.fromkeys(dates), cells, decimal, marks)

        floats = values.astype(float, copy=False)
        is_data = np.ones(len(values), bool)
        is_data[find_totals(cells, floats)] = False
        is_kept = _complete_rows(np.isnan(floats), is_data, names, cells.lines)
        lines = cells.lines[is_kept]
        for k, name in enumerate(names):
            if k not in dates:
                warn_of_sentinel(name, floats[is_kept, k], lines)
            if by_default and k < len(names) - 1:
                warn_of_counter(name, floats[is_data, k], is_only_feature=len(names) == 2)

        origins = {}
        for k in dates:
            earliest = int(np.where(is_kept, floats[:, k], np.inf).argmin())
            origins[names[k]] = as_origin(columns[k], earliest)
            values[:, k] = (values[:, k] - values[earliest, k]) / DAY
        x, y = values[is_kept, :-1], values[is_kept, -1]
        return UserTable(names[:-1], names[-1], x, y, lines, int(is_data.sum()) - len(y), origins)


def read_features(
    file: Path,
    features: Sequence[str],
    decimal: str | None = None,
    *,
    missing: Sequence[str] = (),
    header: bool = True,
    origins: Mapping[str, str] = {},
) -> FeatureRows:
    """The rows to predict. The features in `origins` hold dates, which count days from there."""
    with _naming(file):
        cells = _read_cells(file, features, decimal, missing, header, to_predict=True)
        marks = _marks(missing) | closing_labels(cells)
        written = [cells.column(name) for name in features]
        columns = [column.without(marks) for column in written]
        dates = {k: origins[name] for k, name in enumerate(features) if name in origins}
        x = _read_values(columns, dates, cells, decimal, marks)
        x[:, list(dates)] /= DAY

        is_data = np.ones(len(x), bool)
        is_data[find_totals(cells, x.astype(float, copy=False))] = False
        text = [list(compress(column, is_data)) for column in written]
        return FeatureRows(x[is_data], cells.lines[is_data], text)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _marks(missing: Sequence[str]) -> set[str]:
    return {str(mark).strip().lower() for mark in missing}


def _read_cells(
    file: Path,
    wanted: Sequence[str],
    decimal: str | None,
    missing: Sequence[str],
    header: bool,
    keep_all: bool = False,
    to_predict: bool = False,
) -> Cells:
    """Rows to predict may have a single column, and keep their place even if they are empty."""
    with open_text(file) as text:
        head = [text.readline().lstrip("\ufeff"), *islice(text, 2 * SEARCH_LINES)]
        if not any(map(str.strip, head)):
            raise ValueError("the file is empty")
        min_columns = 1 if to_predict else 2
        if header:
            layout = with_header(head, wanted, min_columns)
        else:
            layout = without_header(head, wanted, min_columns, decimal)
        kept = [layout.find(name) for name in wanted]
        lines = chain(head[layout.first_line - 1 :], text)
        rows = split_rows(lines, layout.separator, layout.first_line, strict=True)
        rows = data_rows(rows, layout, _marks(missing), keep_empty=to_predict)
        return gather(rows, layout, range(layout.width) if keep_all else kept)


def _default_features(cells: Cells, target: str, marks: set[str]) -> list[str]:
    """The other columns of numbers, or if there is none, those of dates."""
    first, y_column = int(cells.layout.has_row_names), cells.column(target)
    others = {
        k: column.without(marks)
        for k, column in cells.columns.items()
        if k >= first and column is not y_column
    }
    named = [column for column in others.values() if column.name]
    chosen = [column for column in named if is_numeric(column)]
    chosen = chosen or [column for column in named if holds_dates(column)]
    unused = ", ".join(
        repr(column.name) if column.name else f"column {k + 1}"
        for k, column in others.items()
        if column not in chosen and any(column)
    )
    if not chosen:
        found = f"; {unused} has text or no name" if unused else ""
        raise ValueError(f"no other column has numbers to fit by{found}")
    if unused:
        warn(f"not used as features, having text, dates or no name: {unused}")
    return [cells.layout.names[k] for k, column in others.items() if column in chosen]


def _distinct_names(columns: Sequence[Column]) -> list[str]:
    names = [column.name for column in columns]
    for place, name in enumerate(names):
        if name in names[:place]:
            raise ValueError(f"column {name!r} is used twice, as a feature or as the target")
    return names


def _read_values(
    columns: Sequence[Column],
    origins: Mapping[int, str | None],
    cells: Cells,
    decimal: str | None,
    marks: set[str],
) -> NDArray[Any]:
    """(rows, columns). Those whose place is in `origins` hold dates, as `read_dates` gives them."""
    return np.column_stack(
        [
            read_dates(column, origins[k])
            if k in origins
            else read_numbers(column, decimal or decimal_mark(column, columns, cells), marks)
            for k, column in enumerate(columns)
        ]
    )


def _complete_rows(
    is_missing: NDArray[np.bool_],
    is_data: NDArray[np.bool_],
    names: Sequence[str],
    lines: NDArray[np.int64],
) -> NDArray[np.bool_]:
    is_dropped = is_data & is_missing.any(axis=1)
    where = ", ".join(repr(name) for k, name in enumerate(names) if is_missing[is_data, k].any())
    if (is_dropped == is_data).all():
        raise ValueError(f"every row has a missing value, in {where}")
    if count := int(is_dropped.sum()):
        listed = list_lines(lines[is_dropped])
        warn(f"dropped {count} row{'s' * (count > 1)} with a missing value in {where}: {listed}")
    return is_data & ~is_dropped
