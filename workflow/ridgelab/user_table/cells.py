"""Gather the cells of the columns in use, in little more memory than their text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.layout import Layout
from ridgelab.user_table.rows import Row

MAX_CELLS = 10**8  # in the columns that are kept
CELL_END = "\r"  # No cell holds one, since every line end is read as a newline.
_BLOCK_CELLS = 100_000
_MIN_BLOCK_ROWS = 100
_LAST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    lines: NDArray[np.int64]  # where each cell is in the file
    blocks: list[str]  # A string for each cell would take eight times the memory.

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split(CELL_END) for block in self.blocks)

    def __getitem__(self, row: int) -> str:
        return next(islice(self, row, None))

    def describe(self, row: int) -> str:
        return f"line {self.lines[row]}, column {self.name!r}: {self[row]!r}"

    def without(self, marks: Collection[str]) -> Self:
        """With an empty cell for each of `marks`, which are in lower case."""
        blocks = (
            CELL_END.join("" if cell.lower() in marks else cell for cell in block.split(CELL_END))
            if any(mark in block.lower() for mark in marks)
            else block
            for block in self.blocks
        )
        return replace(self, blocks=list(blocks))


@dataclass(frozen=True, eq=False)
class Cells:
    layout: Layout
    lines: NDArray[np.int64]
    columns: dict[int, Column]  # by their place in the header
    # These rows are whole, as a sample of the other columns. In a short table they overlap.
    first_rows: list[list[str]]
    last_rows: list[list[str]]

    def column(self, name: str) -> Column:
        return self.columns[self.layout.find(name)]


def gather(rows: Iterator[Row], layout: Layout, kept: Sequence[int]) -> Cells:
    blocks: dict[int, list[str]] = {k: [] for k in kept}
    line_blocks: list[NDArray[np.int64]] = []
    first_rows: list[list[str]] = []
    last_rows: list[list[str]] = []
    block_rows = max(_BLOCK_CELLS // len(layout.names), _MIN_BLOCK_ROWS)
    while block := list(islice(rows, block_rows)):
        if (len(line_blocks) * block_rows + len(block)) * len(blocks) > MAX_CELLS:
            raise ValueError(
                f"the columns in use pass the limit of {MAX_CELLS:,} cells: name fewer features, "
                "or save a sample of the rows"
            )
        whole = [row for _, row in block]
        line_blocks.append(np.array([line for line, _ in block], np.int64))
        for k, column in blocks.items():
            column.append(CELL_END.join([row[k] for row in whole]))
        first_rows, last_rows = first_rows or whole, (last_rows + whole)[-_LAST_ROWS:]
    if not first_rows:
        where = f" below the header on line {layout.header_line}" if layout.header_line else ""
        raise ValueError(f"there are no rows{where}")
    lines = np.concatenate(line_blocks)
    columns = {k: Column(" ".join(layout.names[k].split()), lines, blocks[k]) for k in kept}
    return Cells(layout, lines, columns, first_rows, last_rows)
