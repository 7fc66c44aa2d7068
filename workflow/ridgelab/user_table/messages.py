"""The warnings with which the reader reports what it left out or had to assume."""

import warnings
from collections.abc import Collection
from itertools import islice

_MAX_LINES_LISTED = 10


class TableWarning(UserWarning):
    """Part of a table was left out, or read by convention."""


def warn(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=2)


def list_lines(lines: Collection[int]) -> str:
    """Name the first few line numbers, as in "line 4" or "lines 4, 6"."""
    listed = ", ".join(map(str, islice(lines, _MAX_LINES_LISTED)))
    return f"line{'s' * (len(lines) > 1)} {listed}{', ...' * (len(lines) > _MAX_LINES_LISTED)}"
