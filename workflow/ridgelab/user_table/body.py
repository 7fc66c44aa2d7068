"""The rows of data below a header, without the units, comments and notes among them."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

from ridgelab.user_table.kinds import is_missing, is_value, starts_with_number
from ridgelab.user_table.layout import Layout
from ridgelab.user_table.messages import list_lines, warn
from ridgelab.user_table.rows import Row, is_aligned, is_comment

_MAX_UNIT_ROWS = 2
_MAX_NOTE_ROWS = 50
_LOOK_AHEAD_ROWS = 100  # for the first row of numbers
_UNIT_WITH_DIGITS = re.compile(r"1/[^\W\d]|10(\^|⁻|[²³⁴-⁹])").match  # such as 1/s or 10^3 kg
_UNIT_SIGN = re.compile(r"[%‰°$€£¥]").search
_RULE = re.compile(r"[-=+:_ ]{3,}").fullmatch


def data_rows(
    rows: Iterator[Row], layout: Layout, marks: Collection[str], keep_empty: bool
) -> Iterator[Row]:
    """Rows that have a cell under each name. `keep_empty` keeps those with only empty cells."""
    rows = _without_comments(rows, layout)
    ahead = list(islice(rows, _LOOK_AHEAD_ROWS))
    start = next((k for k, (_, row) in enumerate(ahead) if any(map(_is_quantity, row))), None)
    first_numbers = [] if start is None else ahead[start][1]
    units = [row for row in ahead[:start] if _has_units(row[1], first_numbers, marks)]
    for line, row in units[:_MAX_UNIT_ROWS] if layout.header_line else ():
        warn(f"skipped line {line}, which looks like units: {', '.join(map(repr, row))}")
        ahead.remove((line, row))
    rows = _without_notes(chain(ahead, rows), first_numbers, marks)
    return _of_full_width(rows, layout, keep_empty)


def _is_quantity(cell: str) -> bool:
    return bool(starts_with_number(cell) and not _UNIT_WITH_DIGITS(cell))


def _has_units(row: list[str], first_numbers: list[str], marks: Collection[str]) -> bool:
    """Whether the row has text over a column of numbers, where data would be missing at worst."""
    return any(
        _is_quantity(below) and (_UNIT_SIGN(cell) or not is_missing(cell, marks))
        for cell, below in zip(row, first_numbers, strict=False)
    )


def _without_comments(rows: Iterator[Row], layout: Layout) -> Iterator[Row]:
    """Also without the lines of dashes that are drawn across a printed table."""
    width, separator = layout.width, layout.separator
    is_printed = width > 1 and (separator == "|" or is_aligned(separator))
    comments, has_begun = [], False
    for line, row in rows:
        if is_comment(row, separator, width):
            comments += [line] * has_begun
        elif not (is_printed and any(row) and all(map(_RULE, filter(None, row)))):
            has_begun = has_begun or any(row)
            yield line, row
    if comments:
        warn(f"skipped the comments on {list_lines(comments)}")


def _without_notes(
    rows: Iterator[Row], first_numbers: list[str], marks: Collection[str]
) -> Iterator[Row]:
    """Without the text and the blank lines that follow the last row of data."""
    width = len(first_numbers)
    leads_with_number = width > 1 and _is_quantity(first_numbers[0])

    def could_be_note(row: list[str]) -> bool:
        if len(row) == width and (any(row[1:]) or not leads_with_number):
            return False
        if not any(row):
            return not row
        cells = row[:1] if leads_with_number else row
        is_padded_value = len(row) == width and is_value(row[0], marks)
        return not is_padded_value and not any(map(starts_with_number, cells))

    held: list[Row] = []
    for line, row in rows:
        if width and len(held) < _MAX_NOTE_ROWS and could_be_note(row):
            held.append((line, row))
        elif held and not any(row) and any(held[0][1]):
            pass  # A spreadsheet pads the empty rows between its notes.
        else:
            yield from held
            held.clear()
            yield line, row
    if notes := [line for line, row in held if row]:
        warn(f"skipped the notes below the table, on {list_lines(notes)}")


def _of_full_width(rows: Iterator[Row], layout: Layout, keep_empty: bool) -> Iterator[Row]:
    width, named_width = len(layout.names), layout.width
    first_width = 0
    for line, row in rows:
        if not any(row):
            # A blank line is an empty cell only where there is no separator to show one.
            if keep_empty and max(len(row), 1) >= named_width:
                yield line, [""] * named_width
            continue
        # A row may differ from the header in length only by empty cells at the end, as when a
        # separator ends the header but not the rows, or the reverse. It must then be as long as the
        # first row: if only some rows differ, their cells have probably shifted.
        first_width = first_width or len(row)
        if not len(row) == width == named_width:
            is_regular = len(row) == first_width >= named_width and not any(row[named_width:])
            if len(row) != width and not is_regular:
                raise ValueError(_wrong_width(line, row, layout))
            if stray := [k for k in range(named_width, len(row)) if starts_with_number(row[k])]:
                raise ValueError(
                    f"line {line}, column {stray[0] + 1}: {row[stray[0]]!r} lies beyond the last "
                    f"name on line {layout.header_line}. Name that column, or correct the row if "
                    "it has shifted"
                )
            del row[named_width:]
        yield line, row


def _wrong_width(line: int, row: list[str], layout: Layout) -> str:
    width = len(layout.names)
    if len(row) > width:
        place = f"column {width + 1} ({row[width]!r}) has no name"
    else:
        place = f"the row ends before column {layout.names[len(row)]!r}"
    expected = f"the header on line {layout.header_line} has" if layout.header_line else "most have"
    advice = ". Between spaces, write NA in an empty cell, and quote text that has spaces"
    return (
        f"line {line} has {len(row)} field{'s' * (len(row) > 1)}, but {expected} {width}: {place}"
        + advice * is_aligned(layout.separator)
    )
