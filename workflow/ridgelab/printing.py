"""Print a result as a short summary: as text at a prompt, and as a table in Jupyter."""

import html
import math
from collections.abc import Sequence

_MAX_ROWS = 20


class PrintsSummary:
    """A result that shows a title and a small table, in place of all its fields."""

    def _title_and_table(self) -> tuple[str, list[Sequence[str]]]:
        """Give the title, and the table's rows of text. The first row is the header."""
        raise NotImplementedError

    def __repr__(self) -> str:
        title, rows = self._title_and_table()
        return f"{title}\n{aligned(_shortened(rows))}"

    def _repr_html_(self) -> str:
        from tabulate import tabulate

        title, rows = self._title_and_table()
        table = tabulate(_shortened(rows), "firstrow", "html", disable_numparse=True)
        return f"<p>{html.escape(title)}</p>\n{table}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lay out rows of text: the first column on the left, and the others on the right."""
    from tabulate import tabulate

    sides = ["left", *["right"] * (len(rows[0]) - 1)]
    # Left to itself, tabulate would read the numbers and round them.
    return tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True)


def rounded(value: float, digits: int = 4) -> str:
    return f"{value:.{digits}g}" if math.isfinite(value) else "undefined"


def _shortened(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    more = len(rows) - 1 - _MAX_ROWS
    return rows if more < 2 else [*rows[: _MAX_ROWS + 1], [f"... {more} more"]]
