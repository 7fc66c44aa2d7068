"""Tell whether a cell is a number, a date or a missing value, and warn about cells and lines."""

import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import filterfalse, islice

import numpy as np
from numpy.typing import NDArray

# A "mark" is a decimal mark: the point or the comma.
OTHER_MARK = {".": ",", ",": "."}
_GROUPING = " \u00a0\u202f\u2009'’"  # may stand between thousands, as the other mark may
# For each decimal mark, a test of whether a cell is a number. Group 1 is the thousands separator.
NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+"
        rf"|[1-9]\d?\d?([{other}{_GROUPING}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)"
        r"(?:[eE][-+−]?\d+)?"
    ).fullmatch
    for mark, other in OTHER_MARK.items()
}
_UNIT = r"[A-Z]{0,2}\$|[¢-¥฿₠-⃀￥%‰％]"  # a currency or per cent sign
# The parts of a cell such as -$5, (5%) or "5 e": sign, unit, digits, unit, bracket and flag.
_AS_SHOWN = re.compile(rf"(?s)([-+−(]?)({_UNIT})?(.*?)({_UNIT})?(\)?)(?:\s([a-z]))?").fullmatch
_starts_with_number = re.compile(r"[-+−]?[.,]?\d").match
_has_letter_or_digit = re.compile(r"[^\W_]|∞").search
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
looks_like_date = re.compile(
    r"\d{4}-W?\d\d(?!\d)|\d{8}T\d|\d{1,4}([-/.])\d\d?\1\d"  # 2021-03, 20210301T12, 1/3/21
    rf"|(\d\d?\W+)?{_MONTH}\W+(\d\d?\W+)?\d{{4}}|(\d\d?-)?{_MONTH}-\d\d$"  # 1 Mar 2021, Mar-21
    rf"|\d{{4}}(\W?Q[1-4]|M\d\d|\W{_MONTH})$|(Q[1-4]\W?|\d\d?/)\d{{4}}$",  # 2021-Q1, 03/2021
    re.IGNORECASE,
).match
_SAMPLE_CELLS = 1000
_MISSING_WORDS = frozenset(["", "?", "na", "n/a", "#n/a", "nan", "null"])
_MAX_LINES_LISTED = 10  # in one warning


@dataclass(frozen=True, eq=False)
class Column:
    """One column: the numbers that pandas read, and the text of the other cells."""

    name: str
    lines: NDArray[np.int64]  # the number of each row's line in the file
    numbers: NDArray[np.float64]  # for each row; NaN for a gap, or for one of `cells`
    mark: str  # the decimal mark of those numbers, or "" if they have no fractions
    cell_rows: NDArray[np.intp]  # the row of each of `cells`
    cells: list[str]  # the text to convert, with the user's marks of a missing value emptied
    written: list[str]  # the same cells, as in the file

    def describe(self, k: int) -> str:
        """Name the line, the column and the text of `cells[k]`, for a message."""
        return f"line {self.lines[self.cell_rows[k]]}, column {self.name!r}: {self.written[k]!r}"

    def with_gaps(self, missing: Collection[str]) -> "Column":
        """Empty each of `cells` that in lower case is in `missing`."""
        cells = ("" if cell.lower() in missing else cell for cell in self.cells)
        return replace(self, cells=list(cells)) if missing else self


def is_number(cell: str) -> bool:
    return bool(NUMBER["."](cell) or NUMBER[","](cell))


def number_unit_and_flag(cell: str) -> tuple[str, str, str]:
    """Take a number apart: "($5) e" gives "-5", "$" and "e". Other text is returned whole."""
    if not is_number(cell) and (parts := _AS_SHOWN(cell)):
        sign, before, digits, after, bracket, flag = parts.groups("")
        number = sign + digits.strip() + bracket
        number = f"-{number[1:-1]}" if number[:1] + number[-1:] == "()" else number
        if is_number(number) or is_missing(number):
            return number, before + after, flag
    return cell, "", ""


def has_number(cell: str) -> bool:
    """Tell whether a cell starts with a number, or is one as a spreadsheet shows it."""
    return bool(_starts_with_number(cell) or is_number(number_unit_and_flag(cell)[0]))


def is_missing(cell: str, missing: Collection[str] = ()) -> bool:
    """Tell whether a cell is NA or the like, mere punctuation, or in lower case in `missing`."""
    word = cell.lower()
    return word in _MISSING_WORDS or word in missing or not _has_letter_or_digit(cell)


def is_value(cell: str, missing: Collection[str] = ()) -> bool:
    """Tell whether a cell is a number, a date or a missing value, and so not a name or remark."""
    bare = number_unit_and_flag(cell)[0]
    return bool(cell and (is_number(bare) or looks_like_date(cell) or is_missing(bare, missing)))


def is_numeric(cells: Iterable[str], further_numbers: int = 0) -> bool:
    """Tell whether at least half of the values are numbers, judging many cells by a sample.

    Signs such as - count as text here: a column that has little else is not one of measurements.
    """
    present = list(filterfalse(_MISSING_WORDS.__contains__, map(str.lower, cells)))
    step = len(present) // _SAMPLE_CELLS + 1
    sample, further = present[::step], further_numbers / step
    return 0 < len(sample) + further <= 2 * (sum(map(is_number, sample)) + further)


class TableWarning(UserWarning):
    """Part of a table was left out, or read by convention."""


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)


def list_lines(lines: Collection[int]) -> str:
    """Name the first few line numbers, as in "line 4" or "lines 4, 6"."""
    listed = ", ".join(map(str, islice(lines, _MAX_LINES_LISTED)))
    return f"line{'s' * (len(lines) > 1)} {listed}{', ...' * (len(lines) > _MAX_LINES_LISTED)}"
