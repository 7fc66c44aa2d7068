"""Settle whether a column is written with decimal points or decimal commas."""

from collections.abc import Collection, Iterable
from itertools import islice

from ridgelab.user_table.cells import Cells, Column
from ridgelab.user_table.kinds import MARK_NAMES, NUMBER, OTHER_MARK, is_numeric
from ridgelab.user_table.messages import warn


def decimal_mark(column: Column, used: Collection[Column], cells: Cells) -> str:
    """The column's decimal mark. Raises ValueError if the table leaves it open."""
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
        mark, is_sure = _mark_of_table(symbol, has_integers, used, cells)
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
    symbol: str, has_integers: bool, used: Collection[Column], cells: Cells
) -> tuple[str | None, bool]:
    """The decimal mark that the other columns show, or else convention, and whether it is sure."""
    separator, other = cells.layout.separator, OTHER_MARK[symbol]
    usual = "," if separator == ";" else "."
    in_used = _evident_marks(used)
    in_any = in_used | _evident_marks(zip(*cells.first_rows, strict=True))
    # An unused column may hold dates such as 01.03, so it can confirm only the usual mark.
    confirmed = in_used | (in_any & {usual})

    if other in in_any:
        is_shown = other in (in_used if separator == "\t" else confirmed)
        # Programs write decimal points in any country, so one is never thousands on this alone.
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
    """The mark of the first cell that is a number under one mark only."""
    for cell in column:
        if "." in cell or "," in cell:
            marks = [mark for mark, matches in NUMBER.items() if matches(cell)]
            if len(marks) == 1:
                return marks[0]
    return None
