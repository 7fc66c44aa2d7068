"""Gather the columns from the lines below the header.

pandas parses the plain lines: those that have the same form as the table's first rows. The first
rows, the last rows and every unusual line are split here instead, and go through a `RowFilter`.
"""

import io
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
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
_FIRST_ROWS = 1000
_GAPS = ["NA", "NaN", "nan", "N/A", "null", "NULL", "?", "-", ""]  # may stand in a plain line
# The numbers that pandas reads exactly, with either decimal mark or with no fraction.
_PLAIN_NUMBER = {
    mark: f"[-+]?+[0-9]{{1,15}}+{fraction}(?:[eE][-+]?+[0-9]{{1,2}}+|)"
    for mark, fraction in {".": r"(?:\.[0-9]*+|)", ",": "(?:,[0-9]*+|)", "": ""}.items()
}


class _Lines:
    """The numbered lines below the header. Each is either yielded or set aside for pandas."""

    def __init__(self, content: bytes, first_line: int) -> None:
        self.content, self.stream = content, io.BytesIO(content)
        self.above = list(islice(self.stream, first_line - 1))
        self.last = len(self.above)  # the number of the last line that was yielded or set aside
        self.count = content.count(b"\n", self.stream.tell())
        self.plain, self.plain_lines = io.BytesIO(), [np.arange(0)]

    def __iter__(self) -> Iterator[tuple[int, str]]:
        for text in self.stream:
            self.last += 1
            yield self.last, text.decode()

    def set_aside_until(self, unusual_line: re.Pattern[bytes]) -> None:
        """Move the next lines to `plain`, up to an unusual one or to the last few of the file."""
        start, tail = self.stream.tell(), len(self.content) * (1 - 5 * LAST_ROWS / self.count)
        found = unusual_line.search(self.content, start - 1, int(tail))
        if found and (count := self.content.count(b"\n", start, found.end())):
            self.plain.write(memoryview(self.content)[start : self.stream.seek(found.end())])
            self.plain_lines.append(self.last + 1 + np.arange(count))
            self.last += count


def gather_columns(
    content: bytes,
    data_rows: RowFilter,
    decimal: str | None,
    date_forms: Sequence[str | None],
) -> tuple[dict[int, Column], dict[int, list[str]]]:
    """Read the columns in use, and the whole of the first and the last rows, each by its index."""
    layout, kept = data_rows.layout, sorted(data_rows.used or range(data_rows.layout.width))
    source = _Lines(content, layout.first_line)
    if source.count * len(kept) > MAX_CELLS:
        raise ValueError(
            f"the columns in use pass the limit of {MAX_CELLS:,} cells: name fewer features, "
            "or save a sample of the rows"
        )
    rows = data_rows(split_rows(source, layout.separator, strict=True))
    is_small = source.count * layout.width <= _SMALL_TABLE_CELLS
    first = list(islice(rows, None if is_small else min(_FIRST_ROWS, 2 + 10**5 // layout.width)))
    if not first:
        where = f" below the header on line {layout.header_line}" if layout.header_line else ""
        raise ValueError(f"there are no rows{where}")
    samples = {} if is_small else {k: [row[k] for _, row in first] for k in kept}
    samples = {k: cells for k, cells in samples.items() if not holds_dates(cells, *date_forms)}
    marks = _plain_columns(samples, layout.separator, decimal)
    unusual_line = _unusual_line(layout, marks, len(first[-1][1]), source.above[-1:])

    split_lines, split_cells, last = [], [], deque[Row](maxlen=LAST_ROWS)
    for line, row in chain(first, rows):
        split_lines.append(line)
        split_cells += [row[k] for k in kept]
        last.append((line, row))
        # `data_rows` must have judged every line that it has taken, since one may end the table.
        if line == source.last and not is_small:
            source.set_aside_until(unusual_line)
    plain = _parse(source.plain.getvalue(), layout.separator, kept, marks)

    lines = np.sort(np.concatenate([split_lines, *source.plain_lines]), kind="stable")
    is_plain = np.ones(len(lines), bool)
    is_plain[split := np.searchsorted(lines, split_lines)] = False
    columns = {}
    for place, k in enumerate(kept):
        numbers, cells, at = np.full(len(lines), np.nan), split_cells[place :: len(kept)], split
        if k in marks:
            numbers[is_plain] = plain.get(k, ())
        elif k in plain:
            merged, at = np.empty(len(lines), object), np.arange(len(lines))
            merged[split], merged[is_plain] = cells, list(map(str.strip, plain[k].tolist()))
            cells = merged.tolist()
        name = files.without_apostrophe(" ".join(layout.names[k].split()))
        columns[k] = Column(name, lines, numbers, marks.get(k, ""), at, cells, cells)
    whole = {int(lines.searchsorted(line)): row[: layout.width] for line, row in [*first, *last]}
    return columns, whole


def _plain_columns(
    samples: Mapping[int, list[str]], separator: str, decimal: str | None
) -> dict[int, str]:
    """Choose the columns that pandas reads as numbers, each with its decimal mark if it has one."""
    mark = decimal or ("," if "," in evident_marks(samples.values()) else ".")
    is_sure = decimal or (mark == "." and separator not in ("\t", ";"))
    marks = {}
    for k, cells in samples.items():
        is_shown = mark in "".join(cells) and (is_sure or evident_mark(cells) == mark)
        own = mark if is_shown and mark != separator else ""
        is_plain = [bool(re.fullmatch(_PLAIN_NUMBER[own], c)) for c in cells if c not in _GAPS]
        if sum(is_plain) > 0.8 * len(is_plain):
            marks[k] = own
    return marks


def _unusual_line(
    layout: Layout, marks: Mapping[int, str], width: int, header: list[bytes]
) -> re.Pattern[bytes]:
    """Match the line end before each line that is not plain.

    A plain line has a digit, is neither a comment nor the header, and has `width` cells. It has a
    plain number or a gap in each column of `marks`, and nothing beyond the last name.
    """
    if blanks := BLANKS.get(layout.separator):
        margin, between, pad, bare = r"[ \t]*+", rf"(?:{blanks})(?=\S)", "", r'[^"\0\s]++'
    else:
        margin, between, pad = "", re.escape(layout.separator), " *+"
        bare = rf'[^"\0\n{between}]*+'
    gap = "|".join(map(re.escape, _GAPS))
    forms = {mark: f'{number}{pad}|"{number}"|{gap}' for mark, number in _PLAIN_NUMBER.items()}
    text = rf'(?:"[^"\0\n]*+")+|{bare}'
    cells = [forms[marks[k]] if k in marks else text * (k < layout.width) for k in range(width)]
    line = f"{margin}{pad}(?:{cells[0]})" + "".join(
        f"(?:{between}{pad}(?:{cell})){{{len(list(run))}}}" for cell, run in groupby(cells[1:])
    )
    excluded = b"|".join([rb'[ \t"]*+#', *map(re.escape, header)])
    return re.compile(
        rb"\n(?!(?!%b)(?=[^0-9\n]*+[0-9])%b\n)" % (excluded, (line + margin).encode())
    )


def _parse(plain: bytes, separator: str, kept: Sequence[int], marks: Mapping[int, str]) -> Any:
    """Parse plain lines: the columns in `marks` as floats, and the others in `kept` as text."""
    if not plain:
        return {}
    import pandas as pd

    return pd.read_csv(
        io.BytesIO(plain),
        sep=r"\s+" if separator in BLANKS else separator,
        skipinitialspace=True,
        header=None,
        usecols=kept,
        dtype={k: float if k in marks else object for k in kept},
        decimal=max(marks.values(), default="") or ".",
        na_values=dict.fromkeys(marks, _GAPS),
        keep_default_na=False,
        **files.exact_floats(),
    )
