"""Find a table's layout in its file: the separator, the column names and the first row."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, takewhile
from statistics import mode
from typing import NamedTuple

from ridgelab.user_table.cells import (
    SEPARATORS,
    Row,
    filled_rows,
    is_aligned,
    is_comment,
    is_missing,
    is_number,
    is_value,
    list_lines,
    split_rows,
    starts_with_number,
    warn,
)

_NO_COLUMNS = "no line has columns separated by commas, semicolons, tabs, bars or spaces"
_NO_HEADER = "If the file has no header, use --no-header (config key: header: false)"

SEARCH_LINES = 500  # the header is looked for in this many lines
_EVIDENCE_ROWS = 100  # so many rows below a line are read to judge whether it is the header
_COMMENT_SIGN = re.compile(r"[#%]+( |$)").match


@dataclass(frozen=True)
class Layout:
    """How a table lies in its file. With no header, the columns are named 1, 2, and so on."""

    separator: str
    names: list[str]
    header_line: int | None
    first_line: int  # the number of the first line below the header or the titles
    has_row_names: bool = False  # in a first column, which the header leaves out

    @property
    def width(self) -> int:
        """The number of columns, up to the last column that has a name."""
        return max(k for k, name in enumerate(self.names, 1) if name)

    def find(self, name: str) -> int:
        """Find the index of the column with this name, or failing that, in any case or spacing."""
        named = [(k, cell) for k, cell in enumerate(self.names) if cell]
        found = [k for k, cell in named if cell == name.strip()]
        found = found or [k for k, cell in named if _normalise(cell) == _normalise(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(
                f"line {self.header_line}: columns {found[0] + 1} and {found[1] + 1} are both "
                f"named {name!r}: rename one"
            )
        if self.header_line is None:
            raise ValueError(
                f"no column is named {name!r}: with no header, they are 1 to {len(self.names)}"
            )
        close = get_close_matches(name, self.names, n=1)
        has_numbers = name.isdecimal() or any(map(starts_with_number, self.names))
        raise ValueError(
            f"no column is named {name!r}{f' (did you mean {close[0]!r}?)' if close else ''}: "
            f"line {self.header_line} has {', '.join(map(repr, self.names))}"
            + f". {_NO_HEADER}"
            * has_numbers
        )


def _normalise(name: str) -> str:
    """Reduce a name to lower case, with no spaces, underscores or leading #."""
    return re.sub(r"^[#\s]+(?=.)|[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


class _Evidence(NamedTuple):
    """The signs that a line is the header, which are compared in this order.

    The wanted names alone are not enough, since a title may contain one of them too.
    """

    has_columns: bool
    names_found: int
    nearness_to_numbers: float
    as_wide_as_the_data: bool
    has_separator: bool  # blanks do not count, since any sentence has them
    exactly_as_wide: bool  # unlike a title that a spreadsheet has padded
    splits_all_rows_alike: bool  # which decides between one blank and two
    earliness: int


def find_layout_with_header(
    lines: Sequence[str], wanted: Sequence[str], min_columns: int
) -> Layout:
    """Choose the line and separator that most likely give a header with the names `wanted`."""
    candidates = (
        candidate
        for separator in SEPARATORS
        for candidate in _candidate_headers(lines, separator, wanted, min_columns)
    )
    _, best = max(candidates, key=lambda candidate: candidate[0])
    if len(best.names) < min_columns:
        raise ValueError(_NO_COLUMNS)
    # If the header is repeated, the table starts at the first one, so that no rows are skipped.
    headers = _candidate_headers(lines, best.separator, wanted, min_columns)
    layout = next(layout for _, layout in headers if layout.names == best.names)
    _check_names_are_not_data(layout, lines, wanted)
    return layout


def _candidate_headers(
    lines: Sequence[str], separator: str, wanted: Sequence[str], min_columns: int
) -> Iterator[tuple[_Evidence, Layout]]:
    """Read each line as if it were the header, and yield the evidence with that layout."""
    keys = set(map(_normalise, wanted))
    # Parsing restarts at every line, so that a stray quote in a title cannot hide the header.
    for start in range(1, min(len(lines), SEARCH_LINES) + 1):
        rows = split_rows(islice(lines, start - 1, None), separator, start, strict=False)
        _, names = next(rows, (start, []))
        if not any(names):
            continue
        text = _normalise("".join(names))
        # The quick test comes first, so that a wide row of numbers skips the slow test.
        is_promising = any(key in text for key in keys) and keys & set(map(_normalise, names))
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

        found = {_normalise(name): k for k, name in enumerate(names)} if is_promising else {}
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
            splits_all_rows_alike=is_aligned(separator) and len({len(row) for _, row in data}) == 1,
            earliness=-start,
        )
        yield evidence, Layout(separator, names, start, first_line, has_row_names)


def _uncommented(names: list[str], separator: str, width: int) -> list[str]:
    """Remove the sign that makes a header a comment. A # above its own column is a name."""
    if _COMMENT_SIGN(names[0]) and " " not in names[0] and names[-1] and len(names) == width + 1:
        return names[1:]
    if is_aligned(separator) and names[0].strip("#"):
        return [names[0].lstrip("# "), *names[1:]]
    return names


def _has_row_names(lines: Sequence[str], start: int, names: list[str], data: list[Row]) -> bool:
    """Tell whether R wrote the table: quoted names, over rows that start with a quoted row name.

    R leaves numbers bare. Where all cells are quoted, nothing shows which column lacks a name.
    """
    return (
        any(row[-1] for _, row in data)
        and len(data[0][1]) == len(names) + 1
        and all(lines[line - 1].lstrip().startswith('"') for line in [start, *dict(data)])
        and len({row[0] for _, row in data}) == len(data)
        and lines[data[0][0] - 1].count('"') < 2 * len(data[0][1])
    )


def _text_above(rows: Sequence[Row], column: int) -> float:
    """Count the lines of text above the column's first number."""
    cells = (
        row[column] if column < len(row) and not _COMMENT_SIGN(row[0]) else "text"
        for _, row in rows
        if any(row)
    )
    present = (cell for cell in cells if not is_missing(cell))
    numbers = (k for k, cell in enumerate(present) if starts_with_number(cell) or is_value(cell))
    return next(numbers, math.inf)


def _check_names_are_not_data(layout: Layout, lines: Sequence[str], wanted: Sequence[str]) -> None:
    """Refuse or warn if the header may be a row of data.

    Columns asked for as 1 and 4 would be found in any row that has those values.
    """
    if not all(name.isdecimal() and 0 < int(name) <= len(layout.names) for name in wanted):
        return
    columns = [layout.find(name) for name in wanted]
    above = filled_rows(lines[: (layout.header_line or 1) - 1], layout.separator)
    for _, row in above[-1:]:
        if len(row) == len(layout.names) and all(is_value(row[k]) for k in columns):
            raise ValueError(f"no line above the numbers names the columns. {_NO_HEADER}")
    warn(f"line {layout.header_line} is read as the names of the columns. {_NO_HEADER}")


def find_layout_without_header(
    lines: Sequence[str], wanted: Sequence[str], min_columns: int, decimal: str | None
) -> Layout:
    """Choose the layout under which the most rows have values in the columns `wanted`."""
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
        raise ValueError(_NO_COLUMNS)
    best = [separator for separator in scores if scores[separator] == max(scores.values())]
    separator = next((each for each in best if layouts[each][0] > 1), best[0])
    if separator == "," and layouts[best[0]][0] == 1:  # Every line is like 2,5.
        if decimal == ",":
            separator = best[0]
        elif not decimal:
            warn("commas are read as separators. If they mark decimals, use --decimal ,")

    width, rows = layouts[separator]
    uncommented = (row for row in rows if not is_comment(row[1], separator, width))
    titles = [
        line for line, _ in takewhile(lambda row: not any(map(is_value, row[1])), uncommented)
    ]
    if titles:
        warn(f"skipped {list_lines(titles)}, with no numbers, above the rows")
    return Layout(separator, [str(k + 1) for k in range(width)], None, max(titles, default=0) + 1)


def _has_values(row: list[str], columns: Sequence[int], width: int) -> bool:
    """Tell whether `columns` hold values, and no cell is several numbers left unsplit."""
    pairs = (cell.split()[:2] for cell in row if not is_value(cell))
    return (
        len(row) == width
        and all(not row[k] or is_value(row[k]) for k in columns if 0 <= k < width)
        and not any(len(pair) == 2 and all(map(is_number, pair)) for pair in pairs)
    )
