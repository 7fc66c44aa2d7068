"""How a table lies in its file: its separator, the names of its columns, and its first row."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches

from ridgelab.user_table.kinds import starts_with_number

NO_COLUMNS = "no line has columns separated by commas, semicolons, tabs, bars or spaces"
NO_HEADER = "If the file has no header, use --no-header (config key: header: false)"


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    header_line: int | None
    first_line: int  # the rows start here
    has_row_names: bool = False  # in a first column, which the header leaves out

    @property
    def width(self) -> int:
        """The columns up to the last that has a name."""
        return max(k for k, name in enumerate(self.names, 1) if name)

    def find(self, name: str) -> int:
        """The column with this name, or else with it in another letter case or spacing."""
        named = [(k, cell) for k, cell in enumerate(self.names) if cell]
        found = [k for k, cell in named if cell == name.strip()]
        found = found or [k for k, cell in named if normalise(cell) == normalise(name)]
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
            + f". {NO_HEADER}"
            * has_numbers
        )


def normalise(name: str) -> str:
    return re.sub(r"^[#\s]+(?=.)|[\s_]", "", unicodedata.normalize("NFKC", name).casefold())
