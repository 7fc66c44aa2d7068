"""Open a text file in whichever encoding it was saved."""

import io
from pathlib import Path

from charset_normalizer import from_bytes

MAX_BYTES = 10**9
# Latin-1 takes any bytes, so the numbers of a file in some other code page can still be read.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_BINARY_FILES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"\x89PNG", b"\x93NUMPY")


def open_text(file: Path) -> io.TextIOWrapper:
    """Open the file as text, which is decoded as it is read. Every line end becomes a newline."""
    content = _read_within_limit(file)
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=2)
    # Prefer UTF-8 to the likeliest encoding: the library would read a name such as Δt as Î”t.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or content.startswith(_BINARY_FILES):
        raise ValueError("this is a workbook, or binary, or cut short: save the table as CSV")
    return io.TextIOWrapper(io.BytesIO(content), match.encoding)


def _read_within_limit(file: Path) -> bytes:
    content = io.BytesIO()
    try:
        size = file.stat().st_size  # A pipe has no size, so its bytes are counted as they come.
        with file.open("rb") as stream:
            while max(size, content.tell()) <= MAX_BYTES:
                if not content.write(stream.read(2**20)):
                    return content.getvalue()
    except OSError as error:
        raise OSError(f"cannot read {file}: {error.strerror}") from None
    raise ValueError(
        f"this is larger than the limit of {MAX_BYTES / 1e9:g} GB: save only the columns in use, "
        "or a sample of the rows"
    )
