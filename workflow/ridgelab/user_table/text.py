"""Open a text file and split its lines into cells, as the user's `Options` say."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from charset_normalizer import from_bytes

MAX_BYTES = 10**9
# Latin-1 takes any bytes, so the numbers of a file in some other code page can still be read.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_BINARY_FILES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"\x89PNG", b"\x93NUMPY")
# Aligned columns are separated by any run of blanks, or, if names have spaces, by at least two.
BLANKS = {" ": r"[ \t]+", "  ": r"[ \t]{2,}|\t"}

Row = tuple[int, list[str]]  # the number of the line on which a row starts, and its cells


@dataclass(frozen=True)
class Options:
    """What the user states about a file. The reader infers whatever is None."""

    decimal: str | None = None
    missing: Sequence[str] = ()  # further spellings of a missing value
    header: bool = True  # with no header, the columns are named 1, 2, and so on
    encoding: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        form = self.date_format or ""
        try:
            "".encode(self.encoding or "utf_8")
            datetime.strptime(datetime(2021, 3, 14, tzinfo=UTC).strftime(form), form)
        except LookupError:
            raise ValueError(f"{self.encoding!r} is not the name of an encoding") from None
        except (ValueError, re.error) as error:
            raise ValueError(f"{form!r} is not a date format like %d/%m/%Y: {error}") from None


def open_text(file: Path, encoding: str | None = None) -> io.TextIOWrapper:
    """Open the file as text, which is decoded as it is read. Every line end becomes a newline."""
    try:
        size = file.stat().st_size  # A pipe has no size, so it is read until it passes the limit.
        with file.open("rb") as stream:
            data = b"" if size > MAX_BYTES else stream.read(-1 if file.is_file() else MAX_BYTES + 1)
    except OSError as error:
        raise OSError(f"cannot read {file}: {error.strerror}") from None
    if max(size, len(data)) > MAX_BYTES:
        advice = "save only the columns in use, or a sample of the rows"
        raise ValueError(f"this is larger than the limit of {MAX_BYTES / 1e9:g} GB: {advice}")
    if data.startswith(_BINARY_FILES):
        raise ValueError("this is a workbook, or binary: save the table as CSV")
    if not encoding:
        found = from_bytes(data, cp_isolation=_ENCODINGS, threshold=2, preemptive_behaviour=False)
        # Prefer UTF-8 to the likeliest encoding: the library would read a name such as Δt as Î”t.
        encoding = min((m.encoding for m in found), key=lambda e: e != "utf_8", default="utf_8")
    return io.TextIOWrapper(io.BytesIO(data), encoding)


def split_rows(lines: Iterable[tuple[int, str]], separator: str, strict: bool) -> Iterator[Row]:
    """Split numbered lines into rows. A bad quote raises ValueError if `strict`, or else stops."""
    blanks = re.compile(f'("[^"]*")|{BLANKS[separator]}') if separator in BLANKS else None
    separator = "\t" if blanks else separator
    taken: list[int] = []  # the numbers of the lines of the current row

    def texts() -> Iterator[str]:
        for line, text in lines:
            taken.append(line)
            # Blanks become a tab, except between quotes.
            yield blanks.sub(lambda m: m[1] or "\t", text.strip()) + "\n" if blanks else text

    try:
        for row in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=strict):
            # Two stray quotes, such as ditto marks, would swallow the rows between them.
            if strict and len(taken) > 1:
                inner = [part for cell in row for part in cell.split("\n")[1:]]
                if any(part.count(separator) >= max(len(row) - 1, 2) for part in inner):
                    raise csv.Error("it runs over what look like rows")
            yield taken[0], list(map(str.strip, row))
            taken.clear()
    except csv.Error as error:
        if strict:
            fault = f'a cell in quotes (") is not closed properly: {error}'
            raise ValueError(f"line {taken[0]}: {fault}") from None
