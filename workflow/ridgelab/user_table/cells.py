"""Split a text file into a header and rows: its encoding, its separator and where it starts."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "nan", "null"])  # in any letter case
_SEPARATORS = "\t;,"
_NUMBER_START = re.compile(r"[-+−]?[.,]?\d")
_HEADER_SEARCH_LINES = 500  # the header is looked for in this many lines
_FIRST_VALUE_SEARCH_ROWS = 100  # rows in which to find a column's first value
_BYTE_ORDER_MARKS = {  # UTF-32's little-endian mark begins with UTF-16's
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_BINARY_SIGNATURES = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"\x1f\x8b",
    b"%PDF",
    b"\x89PNG",
    b"\x93NUMPY",
)

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


@dataclass(frozen=True)
class Cells:
    separator: str
    header_line: int
    header: list[str]
    lines: list[int]  # the line number of each row
    columns: list[list[str]]  # one for each name in the header


def split(content: bytes, wanted: Sequence[str]) -> Cells:
    """The table whose header has the columns `wanted`. Empty rows are left out."""
    lines = io.StringIO(_decode(content), newline=None).readlines()
    separator, (header_line, header) = _find_header(lines[:_HEADER_SEARCH_LINES], wanted)
    named_width = max(k for k, name in enumerate(header, 1) if name)
    row_lines: list[int] = []
    cells: list[str] = []
    first_width = 0
    for line, row in islice(_rows(lines, separator, header_line, strict=True), 1, None):
        # A row may differ from the header in length only by empty cells at the end, as when a
        # separator ends the header but not the rows, or the reverse. It must then be as long as the
        # first row: if only some rows differ, their cells have probably shifted.
        first_width = first_width or len(row)
        regular = len(row) == first_width >= named_width and not any(row[named_width:])
        if len(row) != len(header) and not regular:
            raise ValueError(_wrong_length_message(line, row, header_line, header))
        if stray := [k for k in range(named_width, len(row)) if _NUMBER_START.match(row[k])]:
            raise ValueError(
                f"line {line}, column {stray[0] + 1}: {row[stray[0]]!r} lies beyond the last name "
                f"on line {header_line}. Name that column, or correct the row if it has shifted"
            )
        row_lines.append(line)
        cells += row[:named_width]
    if not row_lines:
        raise ValueError(f"there are no rows below the header on line {header_line}")
    columns = [cells[k::named_width] for k in range(named_width)]
    return Cells(separator, header_line, header[:named_width], row_lines, columns)


def matching_columns(name: str, header: Sequence[str]) -> list[int]:
    """The columns with this name, or else with it in another letter case or spacing."""
    exact = [k for k, cell in enumerate(header) if cell and cell == name.strip()]
    return exact or [
        k
        for k, cell in enumerate(header)
        if cell and _normalise_name(cell) == _normalise_name(name)
    ]


def _normalise_name(name: str) -> str:
    # numpy.savetxt starts its header with "# ".
    return re.sub(r"^# |[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def _decode(content: bytes) -> str:
    if content.startswith(_BINARY_SIGNATURES):
        raise ValueError("this is a workbook or another binary file: save the table as CSV")
    encoding = next(
        (name for name, marks in _BYTE_ORDER_MARKS.items() if content.startswith(marks)), None
    )
    even, odd = content[0:200:2].count(0), content[1:200:2].count(0)
    if not encoding and abs(even - odd) > len(content[:200]) / 8:  # UTF-16 with no mark
        encoding = "utf-16-be" if even > odd else "utf-16-le"
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if encoding:
            raise ValueError(f"this is not valid {encoding.upper()}: is it cut short?") from None
        text = content.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    return text.lstrip("\ufeff")


def _rows(lines: Sequence[str], separator: str, first: int, strict: bool) -> Iterator[Row]:
    """The rows that are not empty, from line number `first` on."""
    source = islice(lines, first - 1, None)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first
    try:
        for row in reader:
            following = first + reader.line_num
            # Two stray quotes, such as ditto marks, would swallow the rows between them.
            if strict and following > line + 1 and line > first:
                inner = [part for cell in row for part in cell.split("\n")[1:]]
                if any(part.count(separator) >= max(len(row) - 1, 2) for part in inner):
                    raise csv.Error("it runs over what look like rows")
            row = [cell.strip() for cell in row]
            if any(row):
                yield line, row
            line = following
    except csv.Error as error:
        # While the header is being looked for, an error means that a cell is over csv's size limit,
        # and so that the separator is the wrong one.
        if not strict:
            return
        raise ValueError(
            f'line {line}: a cell in quotes (") is not closed properly: {error}'
        ) from None


def _find_header(lines: Sequence[str], wanted: Sequence[str]) -> tuple[str, Row]:
    """The separator and the row that has the names `wanted`."""
    names, candidates = set(map(_normalise_name, wanted)), []
    for separator in _SEPARATORS:
        # Parsing restarts at every line, so that a stray quote in a title cannot hide the header.
        for start in range(1, len(lines) + 1):
            rows = _rows(lines, separator, start, False)
            line, row = next(rows, (0, []))
            if line != start:
                continue
            found = {
                name: k for k, cell in enumerate(row) if (name := _normalise_name(cell)) in names
            }
            below = [cells for _, cells in islice(rows, _FIRST_VALUE_SEARCH_ROWS if found else 1)]
            # A title may contain a wanted name too. Unlike the header, it is unlikely to have
            # numbers below that name, or as many cells as the next row.
            numeric = any(_starts_with_number(below, k) for k in found.values())
            same_width = bool(below) and len(row) == len(below[0])
            evidence = (len(row) > 1, len(found), numeric, same_width, -line)
            candidates.append((evidence, line, separator, row))
    if not candidates:
        raise ValueError("the file is empty")
    _, _, separator, header = max(candidates)
    # If the header is repeated, the table starts at the first one, so that no rows are skipped.
    line = next(line for _, line, *rest in candidates if rest == [separator, header])
    if len(header) < 2:
        raise ValueError("no line has columns separated by commas, semicolons or tabs")
    for name in wanted:
        if not matching_columns(name, header):
            close = get_close_matches(name, header, n=1)
            raise ValueError(
                f"no column is named {name!r}{f' (did you mean {close[0]!r}?)' if close else ''}: "
                f"line {line} has {', '.join(map(repr, header))}"
            )
    return separator, (line, header)


def _starts_with_number(rows: Sequence[list[str]], column: int) -> bool:
    cells = (row[column] for row in rows if column < len(row))
    return bool(
        _NUMBER_START.match(next((cell for cell in cells if cell.lower() not in MISSING), ""))
    )


def _wrong_length_message(line: int, row: list[str], header_line: int, header: list[str]) -> str:
    if len(row) > len(header):
        place = f"column {len(header) + 1} ({row[len(header)]!r}) has no name"
    else:
        place = f"the row ends before column {header[len(row)]!r}"
    return (
        f"line {line} has {len(row)} field{'s' * (len(row) > 1)}, "
        f"but the header on line {header_line} has {len(header)}: {place}"
    )
