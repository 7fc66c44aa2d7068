"""Tell a table's data from its other rows: units, comments, notes and totals.

Units, comments and notes are recognised by their text, and `data_rows` drops them as the file is
read. Recognising a total takes its numbers too, so `find_totals` runs after the columns are read.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, islice, pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import (
    Row,
    is_aligned,
    is_comment,
    is_missing,
    is_value,
    list_lines,
    starts_with_number,
    warn,
)
from ridgelab.user_table.columns import RawTable
from ridgelab.user_table.layout import Layout

_MAX_UNIT_ROWS = 2
_MAX_NOTE_ROWS = 50
_LOOK_AHEAD_ROWS = 100  # the first row of numbers is looked for in this many rows
_UNIT_WITH_DIGITS = re.compile(r"1/[^\W\d]|10(\^|⁻|[²³⁴-⁹])").match  # such as 1/s or 10^3 kg
_UNIT_SIGN = re.compile(r"[%‰°$€£¥]").search
_DRAWN_LINE = re.compile(r"[-=+:_ ]{3,}").fullmatch

_TOTAL = re.compile(
    r"\b((sub)?total[set]?|totaal|sum|summe|somme|suma|(ins)?gesamt|overall"
    r"|mean|average|avg|mittelwert|moyenne)\b|^all$",
    re.IGNORECASE,
).search
_PLAIN_TOTAL = re.compile(r"(grand |sub-?)?totals?:?", re.IGNORECASE).fullmatch
_STATISTIC = re.compile(
    r"(median|sd|se|std\.? ?(dev)?|variance|min(imum)?|max(imum)?|count|n)[.:]?", re.IGNORECASE
).fullmatch
_MAX_ROUNDING = 0.05  # a printed sum or mean may be off by this many standard deviations
_MANY_ROWS = 3  # With fewer, as in 1, 2, 3 or 1, 3, 2, a value is often a sum or mean by chance.


def data_rows(
    rows: Iterator[Row], layout: Layout, missing: Collection[str], keep_empty: bool
) -> Iterator[Row]:
    """Yield the rows without units, comments and notes, each with a cell under every name.

    `keep_empty` keeps the rows whose cells are all empty.
    """
    rows = _without_comments(rows, layout)
    ahead = list(islice(rows, _LOOK_AHEAD_ROWS))
    start = next((k for k, (_, row) in enumerate(ahead) if any(map(_is_quantity, row))), None)
    first_numbers = [] if start is None else ahead[start][1]
    units = [row for row in ahead[:start] if _has_units(row[1], first_numbers, missing)]
    for line, row in units[:_MAX_UNIT_ROWS] if layout.header_line else ():
        warn(f"skipped line {line}, which looks like units: {', '.join(map(repr, row))}")
        ahead.remove((line, row))
    rows = _without_notes(chain(ahead, rows), first_numbers, missing)
    return _of_full_width(rows, layout, keep_empty)


def _is_quantity(cell: str) -> bool:
    """Tell whether a cell starts with a number, and is not a unit such as 1/s."""
    return bool(starts_with_number(cell) and not _UNIT_WITH_DIGITS(cell))


def _has_units(row: list[str], first_numbers: list[str], missing: Collection[str]) -> bool:
    """Tell whether the row has text, other than a missing value, over a column of numbers."""
    return any(
        _is_quantity(below) and (_UNIT_SIGN(cell) or not is_missing(cell, missing))
        for cell, below in zip(row, first_numbers, strict=False)
    )


def _without_comments(rows: Iterator[Row], layout: Layout) -> Iterator[Row]:
    """Drop # comments, and the lines of dashes that are drawn across a printed table."""
    width, separator = layout.width, layout.separator
    is_printed = width > 1 and (separator == "|" or is_aligned(separator))
    comments, has_begun = [], False
    for line, row in rows:
        if is_comment(row, separator, width):
            comments += [line] * has_begun
        elif not (is_printed and any(row) and all(map(_DRAWN_LINE, filter(None, row)))):
            has_begun = has_begun or any(row)
            yield line, row
    if comments:
        warn(f"skipped the comments on {list_lines(comments)}")


def _without_notes(
    rows: Iterator[Row], first_numbers: list[str], missing: Collection[str]
) -> Iterator[Row]:
    """Drop the text and the blank lines that follow the last row of data."""
    width = len(first_numbers)
    leads_with_number = width > 1 and _is_quantity(first_numbers[0])

    def could_be_note(row: list[str]) -> bool:
        if len(row) == width and (any(row[1:]) or not leads_with_number):
            return False
        if not any(row):
            return not row
        cells = row[:1] if leads_with_number else row
        is_padded_value = len(row) == width and is_value(row[0], missing)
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
    """Yield rows with one cell for each named column, and refuse a row of another length."""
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
                raise ValueError(_wrong_width_message(line, row, layout))
            if stray := [k for k in range(named_width, len(row)) if starts_with_number(row[k])]:
                raise ValueError(
                    f"line {line}, column {stray[0] + 1}: {row[stray[0]]!r} lies beyond the last "
                    f"name on line {layout.header_line}. Name that column, or correct the row if "
                    "it has shifted"
                )
            del row[named_width:]
        yield line, row


def _wrong_width_message(line: int, row: list[str], layout: Layout) -> str:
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


def closing_labels(raw: RawTable) -> set[str]:
    """List the labels, such as "total", of the summary rows that end the table.

    Such a label may stand in a column of numbers, where it must be read as a missing value.
    """
    return {cell.lower() for row in _closing_rows(raw) for cell in row if _is_summary_label(cell)}


def find_totals(raw: RawTable, values: NDArray[np.float64]) -> list[int]:
    """Find the rows whose label and numbers both show a total or mean of other rows.

    A warning names those rows, and another names any doubtful rows that are kept as data.
    """
    size = len(values)
    seen = dict(enumerate(raw.first_rows))
    seen.update(zip(count(size - len(raw.last_rows)), raw.last_rows))
    labelled = [row for row, whole in seen.items() if any(map(_TOTAL, whole))]
    closing = range(size - len(_closing_rows(raw)), size)

    # Subtotals are left out only from a table so short that all of them are seen.
    sums = [row for row in labelled if re.search("total", " ".join(seen[row]), re.IGNORECASE)]
    totals = _subtotals(values, sums) if len(seen) == size else set()
    for start in closing:
        data = np.delete(values[:start], [row for row in totals if row < start], axis=0)
        if any(_sums_up(values[row], data) for row in labelled if row >= start):
            totals.update(range(start, size))
            break

    doubtful = {row for row in labelled if row in closing or any(map(_PLAIN_TOTAL, seen[row]))}
    if size > _MANY_ROWS + 1 and np.allclose(values[-1], np.nansum(values[:-1], 0), 1e-9, 0):
        doubtful.add(size - 1)
    doubtful = {row for row in doubtful - totals if not np.isnan(values[row]).any()}
    for rows, fate in [(totals, "and {} left out"), (doubtful, "but {} taken as data")]:
        if rows:
            look, verb = ("look", "are") if len(rows) > 1 else ("looks", "is")
            lines = list_lines(raw.lines[sorted(rows)])
            warn(f"{lines} {look} like a total or mean of other rows, {fate.format(verb)}")
    return sorted(totals)


def _is_summary_label(cell: str) -> bool:
    return bool(_TOTAL(cell) or _STATISTIC(cell))


def _closing_rows(raw: RawTable) -> list[list[str]]:
    return list(takewhile(lambda row: any(map(_is_summary_label, row)), reversed(raw.last_rows)))


def _subtotals(values: NDArray[np.float64], labelled: Sequence[int]) -> set[int]:
    """Find the labelled rows that sum the group above them. A first row's group lies below."""
    groups = {row: values[previous + 1 : row] for previous, row in pairwise([-1, *labelled])}
    if 0 in groups:
        groups[0] = np.delete(values, labelled, axis=0)
    return {
        row
        for row, group in groups.items()
        if len(group) > 1
        and _matches_everywhere(values[row], _compare_to_sum_and_mean(values[row], group)[0])
    }


def _sums_up(row: NDArray[np.float64], data: NDArray[np.float64]) -> bool:
    """Tell whether the row holds the sums or the means of `data`."""
    if len(data) < _MANY_ROWS:
        return len(data) > 1 and _matches_everywhere(row, _compare_to_sum_and_mean(row, data)[0])
    is_sum, is_mean = _compare_to_sum_and_mean(row, data)
    # A total row does not sum rates or prices, so with many rows one matching column is enough.
    has_many_terms = (np.abs(data) > 0).sum(axis=0) >= _MANY_ROWS
    return bool((is_sum & has_many_terms).any()) or _matches_everywhere(row, is_sum | is_mean)


def _compare_to_sum_and_mean(
    row: NDArray[np.float64], data: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Tell for each column whether the row holds the sum of `data`, and whether the mean."""
    present = np.ma.masked_invalid(data)
    statistics = np.ma.stack([present.sum(axis=0), present.mean(axis=0)]).filled(np.nan)
    is_near = np.isclose(row, statistics, 1e-9, _MAX_ROUNDING * present.std(axis=0).filled(0))
    # A spreadsheet rounds the result, and also the cells from which it was computed.
    is_rounded = np.any([statistics.round(digits) == row for digits in range(7)], axis=0)
    return is_near & (is_rounded | np.isclose(row, statistics, 1e-3, 0))


def _matches_everywhere(row: NDArray[np.float64], matches: NDArray[np.bool_]) -> bool:
    """Tell whether some column matches, and so does every column in which the row has a value."""
    return bool(matches.any() and matches[~np.isnan(row)].all())
