"""Gather the columns in use as text, and read each as numbers or as dates.

A `mark` is a decimal mark: the point or the comma.
"""

import contextlib
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import (
    GROUP_SEPARATORS,
    MARK_NAMES,
    NUMBER,
    OTHER_MARK,
    Row,
    is_missing,
    is_number,
    is_numeric,
    warn,
)
from ridgelab.user_table.layout import Layout

MAX_CELLS = 10**8  # in the columns that are kept
_CELL_END = "\r"  # No cell holds this, since every line end is read as a newline.
_BLOCK_CELLS = 100_000
_MIN_BLOCK_ROWS = 100
_LAST_ROWS = 10

_TO_PYTHON_SYNTAX = {
    mark: str.maketrans({**dict.fromkeys(other + GROUP_SEPARATORS), mark: ".", "−": "-"})
    for mark, other in OTHER_MARK.items()
}

MICROSECONDS_PER_DAY = 86_400e6
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?)|$)(?:[T ](\d\d?)(?=:))?")
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1\d\d")
_MONTH_NAME_FORMATS = [
    form.replace("month", month)
    for form in ("%d month %Y", "month %d %Y", "month %Y")
    for month in ("%b", "%B")
]
_MICROSECOND = timedelta(microseconds=1)

# Floats, or Python numbers if a float would round one of the integers.
Numbers = NDArray[np.float64 | np.object_]


@dataclass(frozen=True, eq=False)
class Column:
    """One column's cells as text, held in little more memory than their characters."""

    name: str
    lines: NDArray[np.int64]  # the number of each cell's line in the file
    # Each block joins many cells. A string for each cell would take eight times the memory.
    blocks: list[str]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split(_CELL_END) for block in self.blocks)

    def __getitem__(self, row: int) -> str:
        return next(islice(self, row, None))

    def describe(self, row: int) -> str:
        """Name a cell's line, column and text, for a message."""
        return f"line {self.lines[row]}, column {self.name!r}: {self[row]!r}"

    def blanking(self, missing: Collection[str]) -> Self:
        """Copy the column, emptying each cell whose text in lower case is in `missing`."""

        def blanked(block: str) -> str:
            cells = block.split(_CELL_END)
            return _CELL_END.join("" if cell.lower() in missing else cell for cell in cells)

        blocks = (
            blanked(block) if any(word in block.lower() for word in missing) else block
            for block in self.blocks
        )
        return replace(self, blocks=list(blocks))


@dataclass(frozen=True, eq=False)
class RawTable:
    """The columns in use, still as text."""

    layout: Layout
    lines: NDArray[np.int64]
    columns: dict[int, Column]  # by their index in the header
    # These rows have every cell, as a sample of the other columns. In a short table they overlap.
    first_rows: list[list[str]]
    last_rows: list[list[str]]

    def column(self, name: str) -> Column:
        return self.columns[self.layout.find(name)]


def gather_columns(rows: Iterator[Row], layout: Layout, kept: Sequence[int]) -> RawTable:
    """Read all rows, and keep the columns whose indices are in `kept`."""
    blocks: dict[int, list[str]] = {k: [] for k in kept}
    line_blocks: list[NDArray[np.int64]] = []
    first_rows: list[list[str]] = []
    last_rows: list[list[str]] = []
    block_rows = max(_BLOCK_CELLS // len(layout.names), _MIN_BLOCK_ROWS)
    while block := list(islice(rows, block_rows)):
        if (len(line_blocks) * block_rows + len(block)) * len(blocks) > MAX_CELLS:
            raise ValueError(
                f"the columns in use pass the limit of {MAX_CELLS:,} cells: name fewer features, "
                "or save a sample of the rows"
            )
        whole = [row for _, row in block]
        line_blocks.append(np.array([line for line, _ in block], np.int64))
        for k, column in blocks.items():
            column.append(_CELL_END.join([row[k] for row in whole]))
        first_rows, last_rows = first_rows or whole, (last_rows + whole)[-_LAST_ROWS:]
    if not first_rows:
        where = f" below the header on line {layout.header_line}" if layout.header_line else ""
        raise ValueError(f"there are no rows{where}")
    lines = np.concatenate(line_blocks)
    columns = {k: Column(" ".join(layout.names[k].split()), lines, blocks[k]) for k in kept}
    return RawTable(layout, lines, columns, first_rows, last_rows)


def read_numbers(column: Column, mark: str, missing: Collection[str]) -> Numbers:
    """Read the column's numbers under the decimal `mark`, with NaN where a value is missing."""
    blocks: list[Numbers] = []
    for block in column.blocks:
        numbers = _plain_numbers(block, mark)
        if numbers is None:
            cells = enumerate(block.split(_CELL_END), sum(map(len, blocks)))
            values = [_read_number(cell, mark, column, row) for row, cell in cells]
            numbers = np.array(values, object if int in map(type, values) else float)
        blocks.append(numbers)
    numbers = np.concatenate(blocks)
    for text in filter(is_number, missing):  # so that -999 matches -999.0
        numbers[
            numbers == _parse_number(text, mark if NUMBER[mark](text) else OTHER_MARK[mark])
        ] = np.nan
    return numbers


def _plain_numbers(block: str, mark: str) -> NDArray[np.float64] | None:
    """Convert a block of plain numbers quickly, or return None if its cells need checking."""
    if re.fullmatch(rf"[-+0-9eE{_CELL_END}{mark}]*", block):
        with contextlib.suppress(ValueError):
            cells = block.replace(",", ".").split(_CELL_END)
            numbers = np.array([float(cell or "nan") for cell in cells])
            return None if (np.abs(numbers) >= 2**53).any() else numbers
    return None


def _read_number(cell: str, mark: str, column: Column, row: int) -> float:
    if NUMBER[mark](cell):
        if not math.isinf(number := _parse_number(cell, mark)):
            return number
        fault = "is too large"
    elif is_missing(cell):
        return math.nan
    elif is_number(cell):
        fault = f"is not a number with a decimal {MARK_NAMES[mark]}, which the column uses"
    else:
        fault = (
            "is not a number: correct it, or if it marks a missing value, name it with --missing "
            "(config key: missing)"
        )
    raise ValueError(f"{column.describe(row)} {fault}")


def _parse_number(cell: str, mark: str) -> float:
    """Convert a cell to a float, or to an int if a float might round it."""
    text = cell.translate(_TO_PYTHON_SYNTAX[mark])
    value = float(text)
    return int(text) if 2**53 <= abs(value) < math.inf and text.lstrip("+-").isdigit() else value


def decimal_mark(column: Column, used: Collection[Column], raw: RawTable) -> str:
    """Infer whether the column has decimal points or commas, or raise ValueError if unclear."""
    symbols = {mark for mark in NUMBER if any(mark in block for block in column.blocks)}
    evident = _evident_mark(column) if symbols else None
    ambiguous = (
        (row, cell)
        for symbol in sorted(symbols - {evident})
        for row, cell in enumerate(column)
        if symbol in cell and NUMBER["."](cell) and NUMBER[","](cell)
    )
    row, cell = next(ambiguous, (0, ""))
    if not cell:
        return evident or "."

    # The cell is like 1,234, which could be a little over one, or over a thousand.
    symbol = "." if "." in cell else ","
    if evident:
        if any(symbol in cell and not NUMBER[symbol](cell) for cell in column):  # like 1,234.5
            return evident
    elif len(symbols) == 1:
        # If the symbol marked thousands, the column would probably also hold integers such as 950.
        has_integers = any(cell.lstrip("+-−").isdigit() for cell in column)
        mark, is_sure = _mark_of_table(symbol, has_integers, used, raw)
        if mark and not is_sure:
            reading = "decimals, not thousands" if mark == symbol else "thousands, not decimals"
            warn(f"{column.describe(row)} and its like are read as {reading}")
        if mark:
            return mark
    raise ValueError(
        f"{column.describe(row)} is ambiguous: the {MARK_NAMES[symbol]} may mark decimals or "
        "thousands. State the decimal mark, with --decimal . or --decimal , (config key: decimal)"
    )


def _mark_of_table(
    symbol: str, has_integers: bool, used: Collection[Column], raw: RawTable
) -> tuple[str | None, bool]:
    """Infer the decimal mark from the other columns or from convention, and say if it is sure.

    `symbol` is the point or comma in an ambiguous cell, such as 1,234.
    """
    separator, other = raw.layout.separator, OTHER_MARK[symbol]
    usual = "," if separator == ";" else "."
    in_used = _evident_marks(used)
    in_any = in_used | _evident_marks(zip(*raw.first_rows, strict=True))
    # An unused column may hold dates such as 01.03, so it can confirm only the usual mark.
    confirmed = in_used | (in_any & {usual})

    if other in in_any:
        is_shown = other in (in_used if separator == "\t" else confirmed)
        # Programs write decimal points in any country, so a point marks thousands only if the
        # column also holds integers.
        if is_shown and symbol not in confirmed and (has_integers or symbol == ","):
            return other, has_integers and other == usual
    elif symbol in confirmed or (symbol == "." and separator not in ("\t", ";")):
        return symbol, True
    elif not has_integers and (symbol == usual or separator == ";"):
        return symbol, False
    return None, False


def _evident_marks(columns: Iterable[Iterable[str]]) -> set[str]:
    numeric = (column for column in columns if is_numeric(list(islice(column, 100))))
    return {mark for column in numeric if (mark := _evident_mark(column))}


def _evident_mark(column: Iterable[str]) -> str | None:
    """Find the decimal mark of the first cell that is a number under only one of the two marks."""
    for cell in column:
        if "." in cell or "," in cell:
            marks = [mark for mark, matches in NUMBER.items() if matches(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def read_dates(column: Column, origin: str | None) -> NDArray[np.float64]:
    """Read dates as microseconds since `origin`, or else since the first date. Missing is NaN.

    Microseconds are whole numbers, so a later change of origin rounds nothing.
    """
    start = datetime.fromisoformat(origin) if origin else None
    elapsed = np.full(len(column.lines), np.nan)
    for row, cell in enumerate(column):
        if not is_missing(cell):
            moment = _read_date(cell, column, row)
            start = start or moment
            if bool(moment.tzinfo) != bool(start.tzinfo):
                raise ValueError(
                    f"{column.describe(row)} cannot be compared with {start.isoformat()}, since "
                    "only one of them has a time zone"
                )
            elapsed[row] = (moment - start) / _MICROSECOND
    return elapsed


def iso_date(column: Column, row: int) -> str:
    """Give the date in this row in ISO form, without its time if that is a plain midnight."""
    moment = _read_date(column[row], column, row)
    is_whole_day = moment.time() == time() and not moment.tzinfo
    return (moment.date() if is_whole_day else moment).isoformat()


def _read_date(cell: str, column: Column, row: int) -> datetime:
    if moment := _parse_date(cell):
        return moment
    if _YEAR_LAST.match(cell):
        fault = "is in a form whose day and month could be swapped"
    else:
        fault = "is not a date"
    raise ValueError(
        f"{column.describe(row)} {fault}: write it in ISO form, such as 2021-03-14 or "
        "2021-03-14T09:30"
    )


def _parse_date(cell: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        # Python would take 20210301 for a date, but a column of such cells is read as numbers.
        return None if cell.isdigit() else datetime.fromisoformat(cell)
    if match := _YEAR_FIRST.match(cell):
        year, _, month, day, hour = match.groups()
        padded = f"{year}-{month:0>2}-{day or 1:0>2}" + (f"T{hour:0>2}" if hour else "")
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(padded + re.sub(" ?UTC$", "Z", cell[match.end() :]))
    for form in _MONTH_NAME_FORMATS:
        with contextlib.suppress(ValueError):
            return datetime.strptime(re.sub(r"\W+", " ", cell), form)
    return None
