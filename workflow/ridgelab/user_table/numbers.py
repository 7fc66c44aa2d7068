"""Read a column of cells as numbers, with a decimal point or a decimal comma."""

import contextlib
import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import CELL_END, Column
from ridgelab.user_table.kinds import (
    GROUP_SEPARATORS,
    MARK_NAMES,
    NUMBER,
    OTHER_MARK,
    is_missing,
    is_number,
)
from ridgelab.user_table.messages import TableWarning as TableWarning

_TO_PYTHON_SYNTAX = {
    mark: str.maketrans({**dict.fromkeys(other + GROUP_SEPARATORS), mark: ".", "−": "-"})
    for mark, other in OTHER_MARK.items()
}


def read_numbers(column: Column, mark: str, missing: Collection[str]) -> NDArray[Any]:
    """The column's numbers under the decimal `mark`, with NaN where a value is missing.

    The array holds Python numbers if a float would round one of its integers.
    """
    blocks: list[NDArray[Any]] = []
    for block in column.blocks:
        numbers = _plain_numbers(block, mark)
        if numbers is None:
            cells = enumerate(block.split(CELL_END), sum(map(len, blocks)))
            values = [_read_cell(cell, mark, column, row) for row, cell in cells]
            numbers = np.array(values, object if int in map(type, values) else float)
        blocks.append(numbers)
    numbers = np.concatenate(blocks)
    for text in filter(is_number, missing):  # so that -999 matches -999.0
        numbers[numbers == _number(text, mark if NUMBER[mark](text) else OTHER_MARK[mark])] = np.nan
    return numbers


def _plain_numbers(block: str, mark: str) -> NDArray[np.float64] | None:
    """Most blocks hold nothing but plain numbers, and need no look at each cell."""
    if re.fullmatch(rf"[-+0-9eE{CELL_END}{mark}]*", block):
        with contextlib.suppress(ValueError):
            cells = block.replace(",", ".").split(CELL_END)
            numbers = np.array([float(cell or "nan") for cell in cells])
            return None if (np.abs(numbers) >= 2**53).any() else numbers
    return None


def _read_cell(cell: str, mark: str, column: Column, row: int) -> float:
    if NUMBER[mark](cell):
        if not math.isinf(number := _number(cell, mark)):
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


def _number(cell: str, mark: str) -> float:
    text = cell.translate(_TO_PYTHON_SYNTAX[mark])
    value = float(text)
    return int(text) if 2**53 <= abs(value) < math.inf and text.lstrip("+-").isdigit() else value
