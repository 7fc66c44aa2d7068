"""Read a target and its features from a table as people save it. Every guess gives a warning."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table import dates
from ridgelab.user_table.body import gather_columns
from ridgelab.user_table.cells import Column, is_numeric, list_lines, number_unit_and_flag, warn
from ridgelab.user_table.layout import find_layout
from ridgelab.user_table.numbers import Numbers, read_numbers
from ridgelab.user_table.rows import RowFilter, closing_labels, find_totals
from ridgelab.user_table.text import Options, open_text

_ENCODING_ADVICE = "name the file's encoding with --encoding, such as gbk (config key: encoding)"
_COUNTER_NAME = re.compile(r"(?i)#|id|index|idx|n[or]\.?|obs|row ?_?(names?|id|number)?|unnamed: 0")
_NINES = re.compile(r"-(99|9\.99)9*(\.9+)?|9999*(\.9+)?").fullmatch  # such as -999 or -99.99
Mask = NDArray[np.bool_]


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
    date_formats: dict[str, str] = field(default_factory=dict)  # of those that need one

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"origins": {}, "date_formats": {}} | state)  # Old pickles lack these.


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """The features of every row of data, complete or not, in the file's order."""

    x: Numbers  # (rows, features), with NaN where a value is missing
    lines: NDArray[np.int64]
    text: Sequence[Sequence[str]]  # for each feature that holds dates, each cell as it is written


def read_table(
    file: Path, target: str, features: Sequence[str] | None = None, **options: Any
) -> UserTable:
    """Read the columns to fit from a file, and drop the rows that have a missing value.

    By default the features are all other columns of numbers. `options` are those of `Options`.
    Raises ValueError with the file, line and column of a fault, and warns of what is left out.
    """
    stated = Options(**options)
    with _naming_the_file(file):
        table = _TextTable(file, [target, *(features or ())], stated, [stated.date_format])
        columns = table.columns([*(features or table.default_features(target)), target])
        names, lines = [column.name for column in columns], columns[0].lines
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"column {twice[0]!r} is used twice, as a feature or as the target")
        forms = dates.find_dates(columns[:-1], stated.date_format)
        values, is_data = table.read(columns, forms, origins={})
        floats = values.astype(float, copy=False)
        is_kept = _complete_rows(columns, np.isnan(floats), is_data)
        lines, origins = lines[is_kept], {}
        for k, name in enumerate(names):
            if k in forms:
                earliest = int(np.where(is_kept, floats[:, k], np.inf).argmin())
                day_0 = dates.parse_date(columns[k].cells[earliest], forms[k])
                origins[name] = str(day_0).replace(" ", "T").removesuffix("T00:00:00")
                values[:, k] = (values[:, k] - values[earliest, k]) / dates.MICROSECONDS_PER_DAY
                continue
            _warn_of_sentinel(name, floats[is_kept, k], lines)
            if not features and name != names[-1]:
                _warn_of_row_counter(name, floats[is_data, k], is_only_feature=len(names) == 2)
        x, y, dropped = values[is_kept, :-1], values[is_kept, -1], int(is_data.sum()) - len(lines)
        formats = {names[k]: form for k, form in forms.items() if form}
        return UserTable(names[:-1], names[-1], x, y, lines, dropped, origins, formats)


def read_features(
    file: Path,
    features: Sequence[str],
    origins: Mapping[str, str] = {},
    date_formats: Mapping[str, str] = {},
    **options: Any,
) -> FeatureRows:
    """Read the rows to predict. A feature in `origins` holds dates, read as days since then."""
    stated = Options(**options)
    starts = {k: origins[name] for k, name in enumerate(features) if name in origins}
    forms = {k: stated.date_format or date_formats.get(features[k]) for k in starts}
    with _naming_the_file(file):
        table = _TextTable(file, features, stated, list(forms.values()), to_predict=True)
        columns = table.columns(features)
        forms = {k: dates.find_form(columns[k], form) for k, form in forms.items()}
        x, is_data = table.read(columns, forms, starts)
    x[:, list(forms)] = np.divide(x[:, list(forms)], dates.MICROSECONDS_PER_DAY)
    text = [list(compress(column.written, is_data[column.cell_rows])) for column in columns]
    return FeatureRows(x[is_data], columns[0].lines[is_data], text)


@contextmanager
def _naming_the_file(file: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError."""
    try:
        yield
    except UnicodeError as error:
        fault = f"the text does not decode ({error}). Unless it is cut short, {_ENCODING_ADVICE}"
        raise ValueError(f"{file}: {fault}") from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


class _TextTable:
    """A file's columns, before they are converted: those `wanted`, or all if no feature is named.

    A table `to_predict` may have a single column, and its empty rows keep their place.
    """

    def __init__(
        self,
        file: Path,
        wanted: Sequence[str],
        options: Options,
        date_forms: Sequence[str | None],
        to_predict: bool = False,
    ) -> None:
        self.options, self.missing = options, {word.strip().lower() for word in options.missing}
        with open_text(file, options.encoding) as text:
            content = text.read().replace("\ufeff", "").encode()
        try:
            self.layout = find_layout(content, wanted, 1 if to_predict else 2, options)
            used = set(self.layout.find(wanted))
        except ValueError as error:
            if text.encoding == "utf_8" and "".join(wanted).isascii():
                raise
            raise ValueError(f"{error}. If the text is garbled, {_ENCODING_ADVICE}") from None
        used = used if to_predict or len(wanted) > 1 else set()
        data_rows = RowFilter(self.layout, used, self.missing, keep_empty=to_predict)
        self.kept, self.whole_rows = gather_columns(content, data_rows, options.decimal, date_forms)

    def columns(self, names: Sequence[str]) -> list[Column]:
        # A label such as "Total" may stand in a column of numbers, where it is a missing value.
        missing = self.missing.union(*closing_labels(self.whole_rows).values())
        return [self.kept[k].with_gaps(missing) for k in self.layout.find(names)]

    def default_features(self, target: str) -> list[str]:
        """Choose the other columns of plain numbers, or else of dates, or else of amounts."""
        excluded = {*self.layout.find([target]), 0 if self.layout.has_row_names else None}
        others = {k: c.with_gaps(self.missing) for k, c in self.kept.items() if k not in excluded}
        named = {k: column for k, column in others.items() if column.name}
        form = self.options.date_format
        dated = {k for k, column in named.items() if dates.holds_dates(column.cells, form)}
        plain = {k for k, c in named.items() if is_numeric(c.cells, np.isfinite(c.numbers).sum())}
        text = {k: map(number_unit_and_flag, named[k].cells[:100]) for k in named.keys() - plain}
        amounts = {k for k, parts in text.items() if is_numeric(number for number, _, _ in parts)}
        chosen = (plain | dated if form else plain) or dated or amounts
        unused = ", ".join(
            repr(column.name) if column.name else f"column {k + 1}"
            for k, column in others.items()
            if k not in chosen and any(column.cells)
        )
        if not chosen:
            found = f"; {unused} has text or no name" if unused else ""
            raise ValueError(f"no other column has numbers to fit by{found}")
        if unused:
            advice = ". To fit by numbers such as $5 or 5%, use --features" * bool(amounts - chosen)
            warn(f"not used as features, having text, dates or no name: {unused}{advice}")
        return [self.layout.names[k] for k in sorted(chosen)]

    def read(
        self, columns: list[Column], forms: Mapping[int, str | None], origins: Mapping[int, str]
    ) -> tuple[Numbers, Mask]:
        """Convert the columns, those in `forms` as dates. Mark the rows that are not totals."""
        others = [column for k, column in enumerate(columns) if k not in forms]
        arrays = read_numbers(others, self.whole_rows.values(), self.layout.separator, self.options)
        for k, form in forms.items():
            arrays.insert(k, dates.read_dates(columns[k], form, origins.get(k)))
        values, is_data = np.column_stack(arrays), np.ones(len(columns[0].lines), bool)
        totals = find_totals(self.whole_rows, columns[0].lines, values.astype(float, copy=False))
        is_data[totals] = False
        return values, is_data


def _complete_rows(columns: Sequence[Column], is_missing: Mask, is_data: Mask) -> Mask:
    """Mark the rows of data that have no missing value, and warn of the others."""
    is_dropped = is_data & is_missing.any(axis=1)
    where = ", ".join(repr(c.name) for k, c in enumerate(columns) if is_missing[is_data, k].any())
    if (is_dropped == is_data).all():
        raise ValueError(f"every row has a missing value, in {where}")
    if count := int(is_dropped.sum()):
        listed = list_lines(columns[0].lines[is_dropped])
        warn(f"dropped {count} row{'s' * (count > 1)} with a missing value in {where}: {listed}")
    return is_data & ~is_dropped


def _warn_of_row_counter(name: str, values: NDArray[np.float64], is_only_feature: bool) -> None:
    """Warn of a feature that only numbers the rows.

    A lone feature that runs 1, 2, 3 is usually meant, unless its name says otherwise.
    """
    steps = np.diff(values)
    counts = values[0] in (0, 1) and (steps == 1).all() and not is_only_feature
    is_named = _COUNTER_NAME.fullmatch(name) and (steps > 0).all() and (values % 1 == 0).all()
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
