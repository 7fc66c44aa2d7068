"""Read a column of cells as numbers, with a decimal point or a decimal comma."""

import contextlib
import math
import re
import warnings
from collections.abc import Sequence

from ridgelab.user_table.cells import MISSING, Cells

_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER_MARK = {".": ",", ",": "."}
_GROUP_SEPARATORS = " \u00a0\u202f\u2009'’"  # may stand between thousands, as the other mark may
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+"
        rf"|[1-9]\d?\d?([{other}{_GROUP_SEPARATORS}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)(?:[eE][-+−]?\d+)?"
    ).fullmatch
    for mark, other in _OTHER_MARK.items()
}
_TO_PYTHON_SYNTAX = {
    mark: str.maketrans({**dict.fromkeys(other + _GROUP_SEPARATORS), mark: ".", "−": "-"})
    for mark, other in _OTHER_MARK.items()
}


class TableWarning(UserWarning):
    """Part of a table was left out, or read by convention."""


def is_numeric(column: Sequence[str]) -> bool:
    """Whether numbers are at least half of the values, so that the rest are likely mistakes."""
    present = [cell for cell in column if cell.lower() not in MISSING]
    present = present[:: len(present) // 1000 + 1]  # a long column is judged by a sample
    numbers = sum(bool(_NUMBER["."](cell) or _NUMBER[","](cell)) for cell in present)
    return 0 < len(present) <= 2 * numbers


def read_numbers(cells: Cells, index: int, used: Sequence[int], decimal: str | None) -> list[float]:
    """Column `index` as numbers, with NaN where a value is missing.

    An integer that a float would round is returned as an int. `used` lists the columns of the fit,
    which may help to settle the decimal mark.
    """
    mark = decimal or _decimal_mark(cells, index, used)
    # Most columns hold nothing but plain numbers, and need no look at each cell.
    joined = "|".join(cells.columns[index])
    if re.fullmatch(rf"[-+0-9eE|{mark}]*", joined):
        with contextlib.suppress(ValueError):
            quick = list(map(float, joined.replace(",", ".").split("|")))
            if len(quick) == len(cells.lines) and max(map(abs, quick)) < 2**53:
                return quick

    is_number, translation = _NUMBER[mark], _TO_PYTHON_SYNTAX[mark]
    values: list[float] = []
    for row, cell in enumerate(cells.columns[index]):
        if match := is_number(cell):
            text = cell.translate(translation) if mark == "," or match[1] or "−" in cell else cell
            value = float(text)
            if abs(value) >= 2**53:
                if math.isinf(value):
                    raise ValueError(f"{_describe_cell(cells, index, row)} is too large")
                value = int(text) if text.lstrip("+-").isdigit() else value
            values.append(value)
        elif cell.lower() in MISSING:
            values.append(math.nan)
        elif _NUMBER[_OTHER_MARK[mark]](cell):
            raise ValueError(
                f"{_describe_cell(cells, index, row)} is not a number with a decimal "
                f"{_MARK_NAMES[mark]}, which the column uses"
            )
        else:
            raise ValueError(
                f"{_describe_cell(cells, index, row)} is not a number: correct it, "
                "or write NA if missing"
            )
    return values


def _decimal_mark(cells: Cells, index: int, used: Sequence[int]) -> str:
    """The decimal mark of column `index`. Raises ValueError if the table leaves it open.

    The column's own cells decide if they can. Otherwise the other columns do, and then convention:
    a comma in a file with semicolons, and a point in any other.
    """
    column = cells.columns[index]
    evident = _evident_mark(column)
    ambiguous_rows = (
        row
        for row, cell in enumerate(column)
        if (_OTHER_MARK[evident] in cell if evident else "." in cell or "," in cell)
        and _NUMBER["."](cell)
        and _NUMBER[","](cell)
    )
    if (row := next(ambiguous_rows, None)) is None:
        return evident or "."

    # The cell is like 1,234, which could be a little over one, or over a thousand.
    symbol = "." if "." in column[row] else ","
    if evident:
        if any(symbol in cell and not _NUMBER[symbol](cell) for cell in column):  # like 1,234.5
            return evident
    elif not any(_OTHER_MARK[symbol] in cell for cell in column):
        # An unused column may hold dates such as 01.03, so it can only confirm the usual mark.
        is_usual = symbol == ("," if cells.separator == ";" else ".")
        marks = [
            _evident_mark(other) if is_numeric(other[:100]) else None for other in cells.columns
        ]
        other_marks = {
            mark for k, mark in enumerate(marks) if k in used or is_usual or mark != symbol
        }
        other_marks.discard(None)
        if other_marks == {symbol} or (not other_marks and (cells.separator, symbol) == (",", ".")):
            return symbol
        # If the symbol marked thousands, the column would probably also hold plain integers such as
        # 950. Without any, it is taken for a decimal mark.
        has_integers = any(cell.lstrip("+-−").isdigit() for cell in column)
        if not other_marks and not has_integers and (is_usual or cells.separator == ";"):
            warnings.warn(
                f"{_describe_cell(cells, index, row)} and its like are read as decimals, "
                "not thousands",
                TableWarning,
                stacklevel=2,
            )
            return symbol
    raise ValueError(
        f"{_describe_cell(cells, index, row)} is ambiguous: the {_MARK_NAMES[symbol]} may mark "
        "decimals or thousands. State the decimal mark, with --decimal . or --decimal , "
        "(config key: decimal)"
    )


def _evident_mark(column: Sequence[str]) -> str | None:
    """The mark of the first cell that is a number under one mark only."""
    for cell in column:
        if "." in cell or "," in cell:
            marks = [mark for mark, is_number in _NUMBER.items() if is_number(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def _describe_cell(cells: Cells, index: int, row: int) -> str:
    return f"line {cells.lines[row]}, column {cells.header[index]!r}: {cells.columns[index][row]!r}"
