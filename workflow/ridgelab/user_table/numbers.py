"""Read columns of numbers, with their decimal marks, units and flags.

A `mark` is a decimal mark: the point or the comma.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import (
    GROUP_SEPARATORS,
    MISSING_WORDS,
    NUMBER,
    OTHER_MARK,
    Column,
    has_number,
    is_missing,
    is_number,
    list_lines,
    number_unit_and_flag,
    warn,
)
from ridgelab.user_table.text import Options

_SAMPLE_CELLS = 1000
_MARK_NAMES = {".": "point", ",": "comma"}
_TO_PYTHON_SYNTAX = {
    mark: str.maketrans({**dict.fromkeys(other + GROUP_SEPARATORS), mark: ".", "−": "-"})
    for mark, other in OTHER_MARK.items()
}

# Floats, or Python numbers if a float would round one of the integers.
Numbers = NDArray[np.float64 | np.object_]


def is_numeric(cells: Iterable[str], further_numbers: int = 0) -> bool:
    """Tell whether at least half of the values are numbers, judging many cells by a sample.

    Signs such as - count as text here: a column that has little else is not one of measurements.
    """
    present = [cell for cell in cells if cell.lower() not in MISSING_WORDS]
    step = len(present) // _SAMPLE_CELLS + 1
    sample, further = present[::step], further_numbers / step
    return 0 < len(sample) + further <= 2 * (sum(map(is_number, sample)) + further)


def read_numbers(
    columns: Sequence[Column], rows: Iterable[list[str]], separator: str, options: Options
) -> list[Numbers]:
    """Read each column's numbers, with NaN where a value is missing. `rows` show the others."""
    columns = list(map(_without_units_and_flags, columns))
    in_used = evident_marks(column.cells for column in columns)
    in_any = in_used | evident_marks(zip(*rows, strict=True))
    result = []
    for column in columns:
        mark = options.decimal or _decimal_mark(column, separator, in_used, in_any)
        values = [_read_number(cell, mark, column, k) for k, cell in enumerate(column.cells)]
        numbers = column.numbers.astype(object if int in map(type, values) else float)
        numbers[column.rows] = np.array(values, numbers.dtype)
        for text in filter(
            is_number, map(str.strip, options.missing)
        ):  # so that -999 matches -999.0
            value = _parse_number(text, mark if NUMBER[mark](text) else OTHER_MARK[mark])
            numbers[numbers == value] = np.nan
        result.append(numbers)
    return result


def _without_units_and_flags(column: Column) -> Column:
    """Reduce cells such as ($5) and "5 e" to their numbers, and say what was dropped."""
    parts = list(map(number_unit_and_flag, column.cells))
    if [part[0] for part in parts] == column.cells:
        return column
    numbers = [k for k, part in enumerate(parts) if is_number(part[0])]
    unit = parts[numbers[0]][1] if numbers else ""
    for k in numbers:
        if parts[k][1] != unit:
            fault = f"is not a number in the unit of {column.written[numbers[0]]!r}"
            raise ValueError(f"{column.describe(k)} {fault}: a column cannot have mixed units")
    if numbers and all(parts[k][2] for k in numbers):
        raise ValueError(
            f"{column.describe(numbers[0])} is not a number. Every value has a letter, so that may "
            "be a unit and not a flag: remove the letters"
        )
    if unit:
        warn(f"column {column.name!r} has the unit {unit}, and its numbers are read as shown")
    if flagged := [k for k, part in enumerate(parts) if part[2]]:
        flags = ", ".join(map(repr, sorted({parts[k][2] for k in flagged})))
        lines = list_lines(column.lines[column.rows[flagged]])
        warn(f"dropped the flags {flags} after the values of column {column.name!r}, on {lines}")
    # A spreadsheet's accounting format shows an amount of 0 as "$ -".
    zero = ("-", unit, "") if unit not in ("", "%") else None
    return replace(column, cells=["0" if part == zero else part[0] for part in parts])


def _read_number(cell: str, mark: str, column: Column, k: int) -> float:
    if NUMBER[mark](cell):
        if not math.isinf(number := _parse_number(cell, mark)):
            return number
        fault = "is too large"
    elif is_missing(cell):
        return math.nan
    elif is_number(cell):
        fault = f"is not a number with a decimal {_MARK_NAMES[mark]}, which the column uses"
    elif _holds_text(column):
        fault = (
            "is not a number, and the column is not numeric. To fit by categories, make indicator "
            "columns of 0 and 1, as this does: "
            f"pandas.get_dummies(table, columns=[{column.name!r}], drop_first=True, dtype=int)"
        )
    else:
        fault = (
            "is not a number: correct it, or if it marks a missing value, name it with --missing "
            "(config key: missing)"
        )
    raise ValueError(f"{column.describe(k)} {fault}")


def _holds_text(column: Column) -> bool:
    """Tell whether a column has more different words than numbers, unlike one with some gaps."""
    words = {cell for cell in set(column.cells) if not has_number(cell) and not is_missing(cell)}
    return len(words) > sum(cell not in words and not is_missing(cell) for cell in column.cells)


def _parse_number(cell: str, mark: str) -> float:
    """Convert a cell to a float, or to an int if a float might round it."""
    text = cell.translate(_TO_PYTHON_SYNTAX[mark])
    value = float(text)
    return int(text) if 2**53 <= abs(value) < math.inf and text.lstrip("+-").isdigit() else value


def _decimal_mark(column: Column, separator: str, in_used: set[str], in_any: set[str]) -> str:
    """Infer whether the column has decimal points or commas, or raise ValueError if unclear.

    `in_used` and `in_any` are the marks that are evident in the columns in use, and in any column.
    """
    cells, evident = column.cells, column.mark or evident_mark(column.cells)
    symbols = {mark for mark in NUMBER if mark in "".join(cells)}
    ambiguous = (
        (k, symbol)
        for symbol in sorted(symbols - {evident})
        for k, cell in enumerate(cells)
        if symbol in cell and NUMBER["."](cell) and NUMBER[","](cell)
    )
    k, symbol = next(ambiguous, (0, ""))
    if not symbol or (
        evident and any(symbol in cell and not NUMBER[symbol](cell) for cell in cells)
    ):
        return evident or "."  # In the second case, a cell such as 1,234.5 shows the thousands.

    # The cell is like 1,234, which could be a little over one, or over a thousand.
    other, usual = OTHER_MARK[symbol], "," if separator == ";" else "."
    # An unused column may hold dates such as 01.03, so it can confirm only the usual mark.
    confirmed = in_used | (in_any & {usual})
    # If the symbol marked thousands, the column would probably also hold integers such as 950.
    has_integers = any(cell.lstrip("+-−").isdigit() for cell in cells)
    mark, is_sure = "", False
    if evident or len(symbols) > 1:
        pass
    elif other in in_any:
        is_shown = other in (in_used if separator == "\t" else confirmed)
        # Programs write decimal points in any country, so a point marks thousands only if the
        # column also holds integers.
        if is_shown and symbol not in confirmed and (has_integers or symbol == ","):
            mark, is_sure = other, has_integers and other == usual
    elif symbol in confirmed or (symbol == "." and separator not in ("\t", ";")):
        mark, is_sure = symbol, True
    elif other == usual == "." and re.search("[$£¥]", column.written[k]):
        mark, is_sure = other, has_integers
    elif not has_integers and (symbol == usual or separator == ";"):
        mark = symbol
    if not mark:
        raise ValueError(
            f"{column.describe(k)} is ambiguous: the {_MARK_NAMES[symbol]} may mark decimals or "
            "thousands. State the decimal mark, with --decimal . or --decimal , "
            "(config key: decimal)"
        )
    if not is_sure:
        reading = "decimals, not thousands" if mark == symbol else "thousands, not decimals"
        warn(f"{column.describe(k)} and its like are read as {reading}")
    return mark


def evident_marks(columns: Iterable[Sequence[str]]) -> set[str]:
    return {evident_mark(cells) for cells in columns if is_numeric(cells[:100])} - {""}


def evident_mark(cells: Iterable[str]) -> str:
    """Find the decimal mark of the first cell that is a number under only one of the two marks."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, matches in NUMBER.items() if matches(cell)]
            if len(marks) == 1:
                return marks[0]
    return ""
