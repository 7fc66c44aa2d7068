"""Read a column of dates and times."""

import contextlib
import re
from datetime import datetime, time, timedelta

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import Column
from ridgelab.user_table.kinds import is_missing

DAY = 86_400e6  # in microseconds
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?)|$)(?:[T ](\d\d?)(?=:))?")
_YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1\d\d")
_MONTH_NAME_FORMATS = [
    form.replace("month", month)
    for form in ("%d month %Y", "month %d %Y", "month %Y")
    for month in ("%b", "%B")
]
_MICROSECOND = timedelta(microseconds=1)


def read_dates(column: Column, origin: str | None) -> NDArray[np.float64]:
    """Microseconds since `origin`, or else since the first date, with NaN where one is missing.

    They are whole numbers, so a change of origin rounds nothing.
    """
    start = datetime.fromisoformat(origin) if origin else None
    elapsed = np.full(len(column.lines), np.nan)
    for row, cell in enumerate(column):
        if not is_missing(cell):
            moment = _read_cell(cell, column, row)
            start = start or moment
            if bool(moment.tzinfo) != bool(start.tzinfo):
                raise ValueError(
                    f"{column.describe(row)} cannot be compared with {start.isoformat()}, since "
                    "only one of them has a time zone"
                )
            elapsed[row] = (moment - start) / _MICROSECOND
    return elapsed


def as_origin(column: Column, row: int) -> str:
    """The date in this row, in ISO form."""
    moment = _read_cell(column[row], column, row)
    is_whole_day = moment.time() == time() and not moment.tzinfo
    return (moment.date() if is_whole_day else moment).isoformat()


def _read_cell(cell: str, column: Column, row: int) -> datetime:
    if moment := _parse(cell):
        return moment
    if _YEAR_LAST.match(cell):
        fault = "is in a form whose day and month could be swapped"
    else:
        fault = "is not a date"
    raise ValueError(
        f"{column.describe(row)} {fault}: write it in ISO form, such as 2021-03-14 or "
        "2021-03-14T09:30"
    )


def _parse(cell: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        # Python would take the number 20210301 for a date, but in a column of its like it is none.
        return None if cell.isdigit() else datetime.fromisoformat(cell)
    if match := _YEAR_FIRST.match(cell):
        year, _, month, day, hour = match.groups()
        padded = f"{year}-{month:0>2}-{day or 1:0>2}" + (f"T{hour:0>2}" if hour else "")
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(padded + re.sub(" ?UTC$", "Z", cell[match.end() :]))
    for form in _MONTH_NAME_FORMATS:
        with contextlib.suppress(ValueError):
            return datetime.strptime(re.sub(r"\W+", " ", cell), form)
    return None
