"""Read a column of cells as numbers, with a decimal point or a decimal comma."""

import contextlib
import math
import re
import warnings
from collections.abc import Sequence

from ridgelab.user_table.cells import MISSING, Cells

_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f\u2009'’"  # between thousands
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+"
        rf"|[1-9]\d?\d?([{other}{_SPACES}])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?)(?:[eE][-+−]?\d+)?"
    ).fullmatch
    for mark, other in _OTHER.items()
}
_PLAIN = {
    mark: str.maketrans({**dict.fromkeys(other + _SPACES), mark: ".", "−": "-"})
    for mark, other in _OTHER.items()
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
    """Column `index`, with NaN where it is missing. Integers that a float would round stay so."""
    mark = decimal or _decimal_mark(cells, index, used)
    # Most columns hold nothing but plain numbers, and need no look at each cell.
    joined = "|".join(cells.columns[index])
    if re.fullmatch(rf"[-+0-9eE|{mark}]*", joined):
        with contextlib.suppress(ValueError):
            quick = list(map(float, joined.replace(",", ".").split("|")))
            if len(quick) == len(cells.lines) and max(map(abs, quick)) < 2**53:
                return quick

    is_number, plain = _NUMBER[mark], _PLAIN[mark]
    values: list[float] = []
    for row, cell in enumerate(cells.columns[index]):
        if match := is_number(cell):
            text = cell.translate(plain) if mark == "," or match[1] or "−" in cell else cell
            value = float(text)
            if abs(value) >= 2**53:
                if math.isinf(value):
                    raise ValueError(f"{_place(cells, index, row)} is too large")
                value = int(text) if text.lstrip("+-").isdigit() else value
            values.append(value)
        elif cell.lower() in MISSING:
            values.append(math.nan)
        elif _NUMBER[_OTHER[mark]](cell):
            raise ValueError(
                f"{_place(cells, index, row)} is not a number with a decimal {_MARK_NAMES[mark]}, "
                "which the column uses"
            )
        else:
            raise ValueError(
                f"{_place(cells, index, row)} is not a number: correct it, or write NA if missing"
            )
    return values


def _decimal_mark(cells: Cells, index: int, used: Sequence[int]) -> str:
    """The mark that the column shows, else the other columns', else the separator's usual one."""
    column = cells.columns[index]
    shown = _shown_mark(column)
    either = (
        row
        for row, cell in enumerate(column)
        if (_OTHER[shown] in cell if shown else "." in cell or "," in cell)
        and _NUMBER["."](cell)
        and _NUMBER[","](cell)
    )
    if (row := next(either, None)) is None:
        return shown or "."

    # The cell is like 1,234: a little over one, or over a thousand.
    sign = "." if "." in column[row] else ","
    if shown:
        if any(sign in cell and not _NUMBER[sign](cell) for cell in column):  # like 1,234.5
            return shown
    elif not any(_OTHER[sign] in cell for cell in column):
        # An unused column may hold dates such as 01.03, so it can only confirm the usual mark.
        usual = sign == ("," if cells.separator == ";" else ".")
        marks = [_shown_mark(other) if is_numeric(other[:100]) else None for other in cells.columns]
        others = {mark for k, mark in enumerate(marks) if k in used or usual or mark != sign}
        others.discard(None)
        if others == {sign} or (not others and (cells.separator, sign) == (",", ".")):
            return sign
        # Thousands would stand among whole numbers such as 950, and decimals would not.
        whole = any(cell.lstrip("+-−").isdigit() for cell in column)
        if not others and not whole and (usual or cells.separator == ";"):
            warnings.warn(
                f"{_place(cells, index, row)} and its like are read as decimals, not thousands",
                TableWarning,
                stacklevel=2,
            )
            return sign
    raise ValueError(
        f"{_place(cells, index, row)} is ambiguous: the {_MARK_NAMES[sign]} may mark decimals or "
        "thousands. State the decimal mark, with --decimal . or --decimal , (config key: decimal)"
    )


def _shown_mark(column: Sequence[str]) -> str | None:
    """The mark of the first cell that is a number under one mark only."""
    for cell in column:
        if "." in cell or "," in cell:
            marks = [mark for mark, is_number in _NUMBER.items() if is_number(cell)]
            if len(marks) == 1:
                return marks[0]
    return None


def _place(cells: Cells, index: int, row: int) -> str:
    return f"line {cells.lines[row]}, column {cells.header[index]!r}: {cells.columns[index][row]!r}"
