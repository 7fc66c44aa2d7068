"""Find the separator and the first row of a table that has no header."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import mode

from ridgelab.user_table.kinds import is_number, is_value
from ridgelab.user_table.layout import NO_COLUMNS, Layout
from ridgelab.user_table.messages import list_lines, warn
from ridgelab.user_table.rows import SEPARATORS, filled_rows, is_comment


def without_header(
    lines: Sequence[str], wanted: Sequence[str], min_columns: int, decimal: str | None
) -> Layout:
    """The layout under which the most rows have values in the columns `wanted`."""
    columns = [int(name) - 1 for name in wanted if name.strip().isdecimal()]
    scores, layouts = {}, {}
    for separator in SEPARATORS:
        rows = filled_rows(lines, separator)
        data = [row for _, row in rows if row[0][:1] != "#" and any(map(is_value, row))]
        width = mode(map(len, data or [row for _, row in rows] or [[]]))
        if width >= min_columns:
            scores[separator] = sum(_has_values(row, columns, width) for row in data)
            layouts[separator] = width, rows
    if not scores:
        raise ValueError(NO_COLUMNS)
    best = [separator for separator in scores if scores[separator] == max(scores.values())]
    separator = next((each for each in best if layouts[each][0] > 1), best[0])
    if separator == "," and layouts[best[0]][0] == 1:  # Every line is like 2,5.
        if decimal == ",":
            separator = best[0]
        elif not decimal:
            warn("commas are read as separators. If they mark decimals, use --decimal ,")

    width, rows = layouts[separator]
    remarks = (row for row in rows if not is_comment(row[1], separator, width))
    titles = [line for line, _ in takewhile(lambda row: not any(map(is_value, row[1])), remarks)]
    if titles:
        warn(f"skipped {list_lines(titles)}, with no numbers, above the rows")
    return Layout(separator, [str(k + 1) for k in range(width)], None, max(titles, default=0) + 1)


def _has_values(row: list[str], columns: Sequence[int], width: int) -> bool:
    """Whether `columns` hold values, and no cell is several numbers that were not parted."""
    pairs = (cell.split()[:2] for cell in row if not is_value(cell))
    return (
        len(row) == width
        and all(not row[k] or is_value(row[k]) for k in columns if 0 <= k < width)
        and not any(len(pair) == 2 and all(map(is_number, pair)) for pair in pairs)
    )
