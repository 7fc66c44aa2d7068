"""Split lines into rows of cells, at one separator."""

import csv
import re
from collections.abc import Iterable, Iterator

from ridgelab.user_table.kinds import is_value

# Aligned columns are parted by any run of blanks, or, if names have spaces, by at least two.
_BLANKS = {" ": re.compile(r'("[^"]*")|[ \t]+'), "  ": re.compile(r'("[^"]*")|[ \t]{2,}|\t')}
# Where several separators suit a file, the first is taken. A file of one column gets the bar, which
# is in no number.
SEPARATORS = ("|", "\t", ";", ",", *_BLANKS)

Row = tuple[int, list[str]]  # the line on which it starts, and its cells


def is_aligned(separator: str) -> bool:
    return separator in _BLANKS


def split_rows(lines: Iterable[str], separator: str, first: int, strict: bool) -> Iterator[Row]:
    """`first` is the number of the first line. Unless `strict`, a fault only ends the rows."""
    if blanks := _BLANKS.get(separator):
        # Blanks become a tab, except between quotes.
        lines = (blanks.sub(lambda match: match[1] or "\t", line.strip()) + "\n" for line in lines)
        separator = "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first
    try:
        for row in reader:
            following = first + reader.line_num
            # Two stray quotes, such as ditto marks, would swallow the rows between them.
            if strict and following > line + 1:
                inner = [part for cell in row for part in cell.split("\n")[1:]]
                if any(part.count(separator) >= max(len(row) - 1, 2) for part in inner):
                    raise csv.Error("it runs over what look like rows")
            yield line, list(map(str.strip, row))
            line = following
    except csv.Error as error:
        if strict:
            raise ValueError(
                f'line {line}: a cell in quotes (") is not closed properly: {error}'
            ) from None


def is_comment(row: list[str], separator: str, width: int) -> bool:
    """Whether a # starts a comment, and not a first cell such as #N/A or the label #12.

    `width` counts the columns that have a name.
    """
    if not row or not row[0].startswith("#"):
        return False
    follower = row[0][1:2]
    if is_aligned(separator) and not follower.isalpha():
        return True
    if follower.strip() == "" and (len(row) < width or any(map(is_value, row[width:]))):
        return True
    return not follower.isdigit() and not any(is_value(cell) for cell in row if cell != "#")


def filled_rows(lines: Iterable[str], separator: str) -> list[Row]:
    return [row for row in split_rows(lines, separator, 1, strict=False) if any(row[1])]
