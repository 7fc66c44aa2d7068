"""Find a table's header and separator, by the names that are asked for."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ridgelab.user_table.kinds import is_missing, is_value, starts_with_number
from ridgelab.user_table.layout import NO_COLUMNS, NO_HEADER, Layout, normalise
from ridgelab.user_table.messages import warn
from ridgelab.user_table.rows import (
    SEPARATORS,
    Row,
    filled_rows,
    is_aligned,
    is_comment,
    split_rows,
)

SEARCH_LINES = 500  # the header is looked for in this many lines
_EVIDENCE_ROWS = 100  # below a line, to judge whether it is the header
_COMMENT_SIGN = re.compile(r"[#%]+( |$)").match


class _Evidence(NamedTuple):
    """That a line is the header, from the weightiest down. A title may have a wanted name too."""

    has_columns: bool
    names_found: int
    nearness_to_numbers: float
    as_wide_as_the_data: bool
    has_separator: bool  # other than blanks, which any sentence has
    exactly_as_wide: bool  # unlike a title that a spreadsheet has padded
    parts_all_rows_alike: bool  # which decides between one blank and two
    earliness: int


def with_header(lines: Sequence[str], wanted: Sequence[str], min_columns: int) -> Layout:
    """The layout whose header is most likely the one with the names `wanted`."""
    candidates = (
        candidate
        for separator in SEPARATORS
        for candidate in _headers(lines, separator, wanted, min_columns)
    )
    _, best = max(candidates, key=lambda candidate: candidate[0])
    if len(best.names) < min_columns:
        raise ValueError(NO_COLUMNS)
    # If the header is repeated, the table starts at the first one, so that no rows are skipped.
    headers = _headers(lines, best.separator, wanted, min_columns)
    layout = next(layout for _, layout in headers if layout.names == best.names)
    _check_names_are_not_data(layout, lines, wanted)
    return layout


def _headers(
    lines: Sequence[str], separator: str, wanted: Sequence[str], min_columns: int
) -> Iterator[tuple[_Evidence, Layout]]:
    """Each line, read as the header."""
    keys = set(map(normalise, wanted))
    # Parsing restarts at every line, so that a stray quote in a title cannot hide the header.
    for start in range(1, min(len(lines), SEARCH_LINES) + 1):
        rows = split_rows(islice(lines, start - 1, None), separator, start, strict=False)
        _, names = next(rows, (start, []))
        if not any(names):
            continue
        text = normalise("".join(names))
        # The first test is quick, and spares a wide row of numbers the second.
        is_promising = any(key in text for key in keys) and keys & set(map(normalise, names))
        below = list(islice(rows, _EVIDENCE_ROWS if is_promising else 3))
        data = [
            (line, row)
            for line, row in below
            if any(map(starts_with_number, row)) and not is_comment(row, separator, len(names))
        ]
        first_row = data[0][1] if data else names
        first_line = below[0][0] if below else start + 1
        has_row_names = _has_row_names(lines, start, names, data)
        names = ["", *names] if has_row_names else _uncommented(names, separator, len(first_row))

        found = {normalise(name): k for k, name in enumerate(names)} if is_promising else {}
        columns = [found[key] for key in keys if key in found]
        shorter, longer = sorted([names, first_row], key=len)
        as_wide = not any(longer[len(shorter) :])
        evidence = _Evidence(
            has_columns=len(names) >= min_columns and (as_wide or not is_aligned(separator)),
            names_found=len(columns),
            nearness_to_numbers=-min((_text_above(below, k) for k in columns), default=math.inf),
            as_wide_as_the_data=as_wide and bool(data),
            has_separator=not is_aligned(separator),
            exactly_as_wide=len(names) == len(first_row),
            parts_all_rows_alike=is_aligned(separator) and len({len(row) for _, row in data}) == 1,
            earliness=-start,
        )
        yield evidence, Layout(separator, names, start, first_line, has_row_names)


def _uncommented(names: list[str], separator: str, width: int) -> list[str]:
    """A header without the sign that makes it a comment. Over a column of its own, # is a name."""
    if _COMMENT_SIGN(names[0]) and " " not in names[0] and names[-1] and len(names) == width + 1:
        return names[1:]
    if is_aligned(separator) and names[0].strip("#"):
        return [names[0].lstrip("# "), *names[1:]]
    return names


def _has_row_names(lines: Sequence[str], start: int, names: list[str], data: list[Row]) -> bool:
    """Whether R wrote this: quoted names, over rows that start with a quoted name of their own.

    R leaves numbers bare. Where all cells are quoted, nothing shows which one lacks a name.
    """
    return (
        any(row[-1] for _, row in data)
        and len(data[0][1]) == len(names) + 1
        and all(lines[line - 1].lstrip().startswith('"') for line in [start, *dict(data)])
        and len({row[0] for _, row in data}) == len(data)
        and lines[data[0][0] - 1].count('"') < 2 * len(data[0][1])
    )


def _text_above(rows: Sequence[Row], column: int) -> float:
    """How many lines of text lie above the column's first number."""
    cells = (
        row[column] if column < len(row) and not _COMMENT_SIGN(row[0]) else "text"
        for _, row in rows
        if any(row)
    )
    present = (cell for cell in cells if not is_missing(cell))
    numbers = (k for k, cell in enumerate(present) if starts_with_number(cell) or is_value(cell))
    return next(numbers, math.inf)


def _check_names_are_not_data(layout: Layout, lines: Sequence[str], wanted: Sequence[str]) -> None:
    """Columns asked for as 1 and 4 would be found in any row of data that has those values."""
    if not all(name.isdecimal() and 0 < int(name) <= len(layout.names) for name in wanted):
        return
    columns = [layout.find(name) for name in wanted]
    above = filled_rows(lines[: (layout.header_line or 1) - 1], layout.separator)
    for _, row in above[-1:]:
        if len(row) == len(layout.names) and all(is_value(row[k]) for k in columns):
            raise ValueError(f"no line above the numbers names the columns. {NO_HEADER}")
    warn(f"line {layout.header_line} is read as the names of the columns. {NO_HEADER}")
