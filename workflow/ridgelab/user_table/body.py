"""Gather the columns from the lines below the header.

pandas parses the plain lines: those that have the same form as the table's first rows. The first
rows, the last rows and every unusual line are split here instead, and go through a `RowFilter`.
"""

import io
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from ridgelab import files
from ridgelab.user_table.cells import Column
from ridgelab.user_table.dates import holds_dates
from ridgelab.user_table.layout import Layout
from ridgelab.user_table.numbers import evident_mark, evident_marks
from ridgelab.user_table.rows import LAST_ROWS, RowFilter
from ridgelab.user_table.text import BLANKS, Row, split_rows

MAX_CELLS = 10**8  # in the columns that are kept
_SMALL_TABLE_CELLS = 110_000  # Up to this size, reading takes less time than importing pandas.
_FIRST_ROWS, _FIRST_CELLS = 1000, 100_000
# The missing values that a plain line may have. `is_numeric` counts the signs as text.
_GAP_WORDS = ["NA", "NaN", "nan", "N/A", "null", "NULL", "?", ""]
_GAPS = [*_GAP_WORDS, "-", "--", ".", "..", ":", "***"]
# The numbers that pandas reads exactly, with either decimal mark or with no fraction.
_PLAIN_NUMBER = {
    mark: f"[-+]?+[0-9]{{1,15}}+{fraction}(?:[eE][-+]?+[0-9]{{1,2}}+|)"
    for mark, fraction in {".": r"(?:\.[0-9]*+|)", ",": "(?:,[0-9]*+|)", "": ""}.items()
}


def gather_columns(
    content: bytes, data_rows: RowFilter, decimal: str | None, date_forms: Sequence[str | None]
) -> tuple[dict[int, Column], dict[int, list[str]]]:
    """Read the columns in use, and the whole of the first and the last rows, each by its index."""
    layout, stream, width = data_rows.layout, io.BytesIO(content), data_rows.layout.width
    kept = sorted(data_rows.used or range(width))
    lines_read = len(list(islice(stream, layout.first_line - 1)))
    lines_left = content.count(b"\n") - lines_read
    if lines_left * len(kept) > MAX_CELLS:
        advice = "name fewer features, or save a sample of the rows"
        raise ValueError(f"the columns in use pass the limit of {MAX_CELLS:,} cells: {advice}")

    def numbered_lines() -> Iterator[tuple[int, str]]:
        nonlocal lines_read
        for text in stream:
            lines_read += 1
            yield lines_read, text.decode()

    rows = data_rows(split_rows(numbered_lines(), layout.separator, strict=True))
    is_small = lines_left * width <= _SMALL_TABLE_CELLS
    first = list(islice(rows, None if is_small else min(_FIRST_ROWS, 2 + _FIRST_CELLS // width)))
    if not first:
        where = f" below the header on line {layout.header_line}" if layout.header_line else ""
        raise ValueError(f"there are no rows{where}")
    samples = {}
    for k in () if is_small else kept:
        cells = [row[k] for _, row in first if row[k].lower() not in data_rows.missing]
        samples[k] = [] if holds_dates(cells, *date_forms) else cells
    marks = _plain_columns(samples, layout.separator, decimal)
    is_plain = b"" if is_small else _plain_lines(content, layout, marks, len(first[-1][1]))

    split_lines, split_cells, last = [], [], deque[Row](maxlen=LAST_ROWS)
    plain, plain_lines = io.BytesIO(), []
    for line, row in chain(first, rows):
        split_lines.append(line)
        split_cells += [row[k] for k in kept]
        last.append((line, row))
        # Skip ahead only if the filter holds no line back, since that line may end the table. So
        # may the next unusual line, and the rows just above it are needed whole, to find totals.
        if line == lines_read and any(row) and (end := is_plain.find(0, line) - LAST_ROWS) > line:
            plain.writelines(islice(stream, end - line))
            plain_lines.append(np.arange(line, lines_read := end) + 1)
    parsed = _parse(plain.getvalue(), layout.separator, kept, marks) if plain_lines else {}

    lines = np.sort(np.concatenate([split_lines, *plain_lines]), kind="stable")
    is_parsed = np.ones(len(lines), bool)
    is_parsed[split := lines.searchsorted(split_lines)] = False
    columns = {}
    for place, k in enumerate(kept):
        numbers, cells = np.full(len(lines), np.nan), split_cells[place :: len(kept)]
        if k in marks:
            numbers[is_parsed] = parsed.get(k, ())
        elif k in parsed:
            merged = np.empty(len(lines), object)
            merged[split], merged[is_parsed] = cells, list(map(str.strip, parsed[k].tolist()))
            cells = merged.tolist()
        cell_rows = split if k in marks else np.arange(len(lines))
        name = files.without_apostrophe(" ".join(layout.names[k].split()))
        columns[k] = Column(name, lines, numbers, marks.get(k, ""), cell_rows, cells, cells)
    return columns, {int(lines.searchsorted(line)): row[:width] for line, row in [*first, *last]}


def _plain_columns(
    samples: Mapping[int, list[str]], separator: str, decimal: str | None
) -> dict[int, str]:
    """Choose the columns that pandas reads as numbers, each with its decimal mark if it has one."""
    mark = decimal or ("," if "," in evident_marks(samples.values()) else ".")
    is_sure = decimal or (mark == "." and separator in (",", *BLANKS))
    marks = {}
    for k, cells in samples.items():
        is_shown = mark in "".join(cells) and (is_sure or evident_mark(cells) == mark)
        own = mark if is_shown and mark != separator else ""
        present = [cell for cell in cells if cell not in _GAP_WORDS]
        if sum(bool(re.fullmatch(_PLAIN_NUMBER[own], c)) for c in present) > 0.8 * len(present):
            marks[k] = own
    return marks


def _plain_lines(content: bytes, layout: Layout, marks: Mapping[int, str], width: int) -> bytes:
    """Give a byte for each line of the file, which is 1 if it is plain, and a last 0.

    A plain line has a digit, is neither a comment nor the header, and has `width` cells. It has a
    plain number or a gap in each column of `marks`, and nothing beyond the last name.
    """
    margin, between, pad = "", re.escape(layout.separator), " *+"
    text = rf'(?:"[^"\0\n]*+")+|[^"\0\n{between}]*+'
    if blanks := BLANKS.get(layout.separator):
        margin, between, pad = r"[ \t]*+", rf"(?:{blanks})(?=\S)", ""
        text = r'"[^"\0\n]*+"|[^"\0\s]++'
    gap, named = "|".join(map(re.escape, _GAPS)), layout.width
    numeric = {mark: f'{number}{pad}|"{number}"|{gap}' for mark, number in _PLAIN_NUMBER.items()}
    cells = [numeric[marks[k]] if k in marks else text if k < named else "" for k in range(width)]
    runs = (f"(?:{between}{pad}(?:{cell})){{{len([*run])}}}" for cell, run in groupby(cells[1:]))
    row = f"{margin}{pad}(?:{cells[0]}){''.join(runs)}{margin}\n"

    # With every digit made 0, a long table has few different lines, and each is matched only once.
    shapes = io.BytesIO(content.translate(bytes.maketrans(b"123456789", b"000000000")))
    header = list(islice(shapes, layout.first_line - 1))
    excluded = b"|".join([rb'[ \t"]*+#', *map(re.escape, header[-1:])])
    matches = lru_cache(2**15)(re.compile(b"(?!%b)(?=[^0]*+0)%b" % (excluded, row.encode())).match)
    return bytes(len(header)) + bytes(map(bool, map(matches, shapes))) + bytes(1)


def _parse(plain: bytes, separator: str, kept: Sequence[int], marks: Mapping[int, str]) -> Any:
    """Parse plain lines: the columns in `marks` as floats, and the others in `kept` as text."""
    import pandas as pd

    return pd.read_csv(
        io.BytesIO(plain),
        sep=r"\s+" if separator in BLANKS else separator,
        skipinitialspace=True,
        header=None,
        usecols=kept,
        dtype={k: float if k in marks else object for k in kept},
        decimal="," if "," in marks.values() else ".",
        na_values=dict.fromkeys(marks, _GAPS),
        keep_default_na=False,
        **files.exact_floats(),
    )
