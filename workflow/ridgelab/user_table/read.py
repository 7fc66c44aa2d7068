"""Read a target and its features from a table as people save it. Every guess gives a warning."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import holds_dates, is_numeric, list_lines, split_rows, warn
from ridgelab.user_table.columns import (
    MICROSECONDS_PER_DAY,
    Column,
    Numbers,
    RawTable,
    decimal_mark,
    gather_columns,
    iso_date,
    read_dates,
    read_numbers,
)
from ridgelab.user_table.layout import (
    SEARCH_LINES,
    find_layout_with_header,
    find_layout_without_header,
)
from ridgelab.user_table.rows import closing_labels, data_rows, find_totals
from ridgelab.user_table.text import open_text

_COUNTER_NAME = re.compile(
    r"#|id|index|idx|nr\.?|no\.?|obs|row ?_?(names?|id|number)?|unnamed: 0", re.IGNORECASE
).fullmatch
_NINES = re.compile(r"-(99|9\.99)9*(\.9+)?|9999*(\.9+)?").fullmatch  # such as -999 or -99.99


@dataclass(frozen=True, eq=False)
class UserTable:
    """A table's complete rows. The arrays hold Python numbers if a float would round an integer."""

    features: list[str]
    target: str
    x: Numbers  # (rows, features)
    y: Numbers
    lines: NDArray[np.int64]  # the number of each row's line in the file
    dropped_rows: int  # how many rows were dropped for a missing value
    origins: dict[str, str] = field(default_factory=dict)  # each date feature's day 0, in ISO form

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"origins": {}} | state)  # The first release's pickles have no `origins`.


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """The features of every row of data, complete or not, in the file's order."""

    x: Numbers  # (rows, features), with NaN where a value is missing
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
    """Read the columns to fit from a file, and drop the rows that have a missing value.

    By default the features are all other columns of numbers, and the `decimal` mark is inferred.
    `missing` lists further spellings of a missing value. With no header, the columns are named 1,
    2, and so on. Raises ValueError with the file, line and column of a fault, and warns of what is
    left out.
    """
    with _naming_the_file(file):
        wanted, by_default = [target, *(features or ())], not features
        raw = _read_raw(file, wanted, decimal, missing, header, keep_all=by_default)
        missing_words = _lower_case(missing) | closing_labels(raw)
        features = features or _default_features(raw, target, _lower_case(missing))
        columns = [raw.column(name).blanking(missing_words) for name in [*features, target]]
        names = _distinct_names(columns)
        dates = [k for k, column in enumerate(columns[:-1]) if holds_dates(column)]
        values = _read_values(columns, dict.fromkeys(dates), raw, decimal, missing_words)

        floats = values.astype(float, copy=False)
        is_data = np.ones(len(values), bool)
        is_data[find_totals(raw, floats)] = False
        is_kept = _complete_rows(np.isnan(floats), is_data, names, raw.lines)
        lines = raw.lines[is_kept]
        for k, name in enumerate(names):
            if k not in dates:
                _warn_of_sentinel(name, floats[is_kept, k], lines)
            if by_default and k < len(names) - 1:
                _warn_of_row_counter(name, floats[is_data, k], is_only_feature=len(names) == 2)

        origins = {}
        for k in dates:
            earliest = int(np.where(is_kept, floats[:, k], np.inf).argmin())
            origins[names[k]] = iso_date(columns[k], earliest)
            values[:, k] = (values[:, k] - values[earliest, k]) / MICROSECONDS_PER_DAY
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
    """Read the rows to predict. A feature in `origins` holds dates, read as days since then."""
    with _naming_the_file(file):
        raw = _read_raw(file, features, decimal, missing, header, to_predict=True)
        missing_words = _lower_case(missing) | closing_labels(raw)
        written = [raw.column(name) for name in features]
        columns = [column.blanking(missing_words) for column in written]
        dates = {k: origins[name] for k, name in enumerate(features) if name in origins}
        x = _read_values(columns, dates, raw, decimal, missing_words)
        for k in dates:
            x[:, k] = np.divide(x[:, k], MICROSECONDS_PER_DAY)

        is_data = np.ones(len(x), bool)
        is_data[find_totals(raw, x.astype(float, copy=False))] = False
        text = [list(compress(column, is_data)) for column in written]
        return FeatureRows(x[is_data], raw.lines[is_data], text)


@contextmanager
def _naming_the_file(file: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _lower_case(missing: Sequence[str]) -> set[str]:
    return {str(word).strip().lower() for word in missing}


def _read_raw(
    file: Path,
    wanted: Sequence[str],
    decimal: str | None,
    missing: Sequence[str],
    header: bool,
    keep_all: bool = False,
    to_predict: bool = False,
) -> RawTable:
    """Find the layout, and gather the columns `wanted`, or with `keep_all` every column.

    A table `to_predict` may have a single column, and its empty rows keep their place.
    """
    with open_text(file) as text:
        head = [text.readline().lstrip("\ufeff"), *islice(text, 2 * SEARCH_LINES)]
        if not any(map(str.strip, head)):
            raise ValueError("the file is empty")
        min_columns = 1 if to_predict else 2
        if header:
            layout = find_layout_with_header(head, wanted, min_columns)
        else:
            layout = find_layout_without_header(head, wanted, min_columns, decimal)
        kept = [layout.find(name) for name in wanted]
        lines = chain(head[layout.first_line - 1 :], text)
        rows = split_rows(lines, layout.separator, layout.first_line, strict=True)
        rows = data_rows(rows, layout, _lower_case(missing), keep_empty=to_predict)
        return gather_columns(rows, layout, range(layout.width) if keep_all else kept)


def _default_features(raw: RawTable, target: str, missing_words: set[str]) -> list[str]:
    """Choose the other columns of numbers, or if there are none, the columns of dates."""
    first, y_column = int(raw.layout.has_row_names), raw.column(target)
    others = {
        k: column.blanking(missing_words)
        for k, column in raw.columns.items()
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
    return [raw.layout.names[k] for k, column in others.items() if column in chosen]


def _distinct_names(columns: Sequence[Column]) -> list[str]:
    names = [column.name for column in columns]
    for place, name in enumerate(names):
        if name in names[:place]:
            raise ValueError(f"column {name!r} is used twice, as a feature or as the target")
    return names


def _read_values(
    columns: Sequence[Column],
    origins: Mapping[int, str | None],
    raw: RawTable,
    decimal: str | None,
    missing_words: set[str],
) -> Numbers:
    """Read an array (rows, columns). A column whose index is in `origins` goes to `read_dates`."""
    return np.column_stack(
        [
            read_dates(column, origins[k])
            if k in origins
            else read_numbers(column, decimal or decimal_mark(column, columns, raw), missing_words)
            for k, column in enumerate(columns)
        ]
    )


def _complete_rows(
    is_missing: NDArray[np.bool_],
    is_data: NDArray[np.bool_],
    names: Sequence[str],
    lines: NDArray[np.int64],
) -> NDArray[np.bool_]:
    """Mark the rows of data that have no missing value, and warn of the others."""
    is_dropped = is_data & is_missing.any(axis=1)
    where = ", ".join(repr(name) for k, name in enumerate(names) if is_missing[is_data, k].any())
    if (is_dropped == is_data).all():
        raise ValueError(f"every row has a missing value, in {where}")
    if count := int(is_dropped.sum()):
        listed = list_lines(lines[is_dropped])
        warn(f"dropped {count} row{'s' * (count > 1)} with a missing value in {where}: {listed}")
    return is_data & ~is_dropped


def _warn_of_row_counter(name: str, values: NDArray[np.float64], is_only_feature: bool) -> None:
    """Warn of a feature that only numbers the rows.

    A lone feature that runs 1, 2, 3 is usually meant, unless its name says otherwise.
    """
    steps = np.diff(values)
    counts = values[0] in (0, 1) and (steps == 1).all() and not is_only_feature
    is_named = _COUNTER_NAME(name) and (steps > 0).all() and (values % 1 == 0).all()
    if len(values) > 2 and (counts or is_named):
        warn(
            f"column {name!r} seems to number the rows, but is used as a feature. To leave it out, "
            "name the others with --features (config key: features)"
        )


def _warn_of_sentinel(name: str, values: NDArray[np.float64], lines: NDArray[np.int64]) -> None:
    """Warn of a far outlier such as -999, which may be a code for a missing value."""
    for extreme in sorted({values.min(), values.max()}):
        if _NINES(text := f"{extreme:.15g}"):
            others = values[values != extreme]
            if len(others) > 2 and np.abs(others - extreme).min() > np.ptp(others):
                warn(
                    f"column {name!r} has {text} on {list_lines(lines[values == extreme])}, far "
                    f"from its other values. If it marks a missing value, use --missing {text} "
                    "(config key: missing)"
                )
