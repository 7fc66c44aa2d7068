"""Split lines into cells, and tell whether a cell is a number, a date or a missing value.

This module also has `TableWarning`, which reports what the reader left out or had to assume.
"""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse, islice

# A "mark" is a decimal mark: the point or the comma.
MARK_NAMES = {".": "point", ",": "comma"}
OTHER_MARK = {".": ",", ",": "."}
GROUP_SEPARATORS = " \u00a0\u202f\u2009'’"  # may stand between thousands, as the other mark may
# For each decimal mark, a test of whether a cell is a number. Group 1 is the thousands separator.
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
_MAX_LINES_LISTED = 10  # in one warning

# Aligned columns are separated by any run of blanks, or, if names have spaces, by at least two.
_BLANKS = {" ": re.compile(r'("[^"]*")|[ \t]+'), "  ": re.compile(r'("[^"]*")|[ \t]{2,}|\t')}
# Where several separators suit a file, the first is taken. So a file of one column gets "|", which
# cannot split a number.
SEPARATORS = ("|", "\t", ";", ",", *_BLANKS)

Row = tuple[int, list[str]]  # the number of the line on which a row starts, and its cells


def is_number(cell: str) -> bool:
    return bool(NUMBER["."](cell) or NUMBER[","](cell))


def is_missing(cell: str, missing: Collection[str] = ()) -> bool:
    """Tell whether a cell stands for a missing value, as NA and any mere punctuation do.

    `missing` holds the user's further spellings of a missing value, in lower case.
    """
    word = cell.lower()
    return word in _MISSING_WORDS or word in missing or not re.search(r"[^\W_]|∞", cell)


def is_value(cell: str, missing: Collection[str] = ()) -> bool:
    """Tell whether a cell is a number, a date or a missing value, and so not a name or remark."""
    return bool(cell and (is_number(cell) or looks_like_date(cell) or is_missing(cell, missing)))


def holds_dates(cells: Iterable[str]) -> bool:
    """Tell whether the first cell that is not missing looks like a date."""
    return bool(looks_like_date(next((cell for cell in cells if not is_missing(cell)), "")))


def is_numeric(cells: Iterable[str]) -> bool:
    """Tell whether at least half of the values are numbers, so the rest are likely mistakes.

    A long column is judged by a sample. Signs such as - and + count as text here, since a column
    that has little else is not one of measurements.
    """

    def present() -> Iterator[str]:
        return filterfalse(_MISSING_WORDS.__contains__, map(str.lower, cells))

    step = sum(map(bool, present())) // _SAMPLE_CELLS + 1
    sample = list(islice(present(), 0, None, step))
    return 0 < len(sample) <= 2 * sum(map(is_number, sample))


def is_aligned(separator: str) -> bool:
    """Tell whether the separator is blanks, as between the columns of a printed table."""
    return separator in _BLANKS


def split_rows(
    lines: Iterable[str], separator: str, first_line: int, strict: bool
) -> Iterator[Row]:
    """Split lines into rows of cells, numbering the lines from `first_line`.

    A badly quoted cell raises ValueError if `strict`, and otherwise only ends the rows.
    """
    if blanks := _BLANKS.get(separator):
        # Blanks become a tab, except between quotes.
        lines = (blanks.sub(lambda match: match[1] or "\t", line.strip()) + "\n" for line in lines)
        separator = "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for row in reader:
            following = first_line + reader.line_num
            # Two stray quotes, such as ditto marks, would swallow the rows between them.
            if strict and following > line + 1:
                inner = [part for cell in row for part in cell.split("\n")[1:]]
                if any(part.count(separator) >= max(len(row) - 1, 2) for part in inner):
                    raise csv.Error("it runs over what look like rows")
            yield line, list(map(str.strip, row))
            line = following
    except csv.Error as error:
        if strict:
            raise ValueError(
                f'line {line}: a cell in quotes (") is not closed properly: {error}'
            ) from None


def is_comment(row: list[str], separator: str, width: int) -> bool:
    """Tell whether a row is a # comment. A first cell such as #N/A or #12 does not make one.

    `width` counts the columns that have a name.
    """
    if not row or not row[0].startswith("#"):
        return False
    follower = row[0][1:2]  # the character after the #
    if is_aligned(separator) and not follower.isalpha():
        return True
    if follower.strip() == "" and (len(row) < width or any(map(is_value, row[width:]))):
        return True
    return not follower.isdigit() and not any(is_value(cell) for cell in row if cell != "#")


def filled_rows(lines: Iterable[str], separator: str) -> list[Row]:
    """Split lines into rows, without the rows whose cells are all empty."""
    return [row for row in split_rows(lines, separator, 1, strict=False) if any(row[1])]


class TableWarning(UserWarning):
    """Part of a table was left out, or read by convention."""


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)


def list_lines(lines: Collection[int]) -> str:
    """Name the first few line numbers, as in "line 4" or "lines 4, 6"."""
    listed = ", ".join(map(str, islice(lines, _MAX_LINES_LISTED)))
    return f"line{'s' * (len(lines) > 1)} {listed}{', ...' * (len(lines) > _MAX_LINES_LISTED)}"
