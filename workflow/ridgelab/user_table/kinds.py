"""What a cell looks like: a number, a date, or a mark for a missing value."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse, islice

MARK_NAMES = {".": "point", ",": "comma"}
OTHER_MARK = {".": ",", ",": "."}
GROUP_SEPARATORS = " \u00a0\u202f\u2009'’"  # may stand between thousands, as the other mark may
# For each decimal mark, whether a cell is a number. Group 1 is what separates its thousands.
NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+"
        rf"|[1-9]\d?\d?([{other}{GROUP_SEPARATORS}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)"
        r"(?:[eE][-+−]?\d+)?"
    ).fullmatch
    for mark, other in OTHER_MARK.items()
}
starts_with_number = re.compile(r"[-+−]?[.,]?\d").match
# A date in any order, such as 2021-03-01, 2021-03, 2021-W09-1, 20210301T12, 1/3/21 or 1 Mar 2021.
looks_like_date = re.compile(
    r"\d{4}-W?\d\d(?!\d)|\d{8}T\d|\d{1,4}([-/.])\d\d?\1\d"
    r"|(\d\d?\W+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+(\d\d?\W+)?\d{4}",
    re.IGNORECASE,
).match

_MISSING_WORDS = frozenset(["", "?", "na", "n/a", "#n/a", "nan", "null"])
_SAMPLE_CELLS = 1000


def is_number(cell: str) -> bool:
    return bool(NUMBER["."](cell) or NUMBER[","](cell))


def is_missing(cell: str, marks: Collection[str] = ()) -> bool:
    """`marks` are the user's own, in lower case. A cell with no letter or digit is one too."""
    word = cell.lower()
    return word in _MISSING_WORDS or word in marks or not re.search(r"[^\W_]|∞", cell)


def is_value(cell: str, marks: Collection[str] = ()) -> bool:
    """Whether the cell is written as data are, unlike a name or a remark."""
    return bool(cell and (is_number(cell) or looks_like_date(cell) or is_missing(cell, marks)))


def holds_dates(cells: Iterable[str]) -> bool:
    return bool(looks_like_date(next((cell for cell in cells if not is_missing(cell)), "")))


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether numbers are at least half of the values, so that the rest are likely mistakes.

    A long column is judged by a sample. Signs such as - and + count as text here, since a column
    that has little else is not one of measurements.
    """

    def present() -> Iterator[str]:
        return filterfalse(_MISSING_WORDS.__contains__, map(str.lower, cells))

    step = sum(map(bool, present())) // _SAMPLE_CELLS + 1
    sample = list(islice(present(), 0, None, step))
    return 0 < len(sample) <= 2 * sum(map(is_number, sample))
