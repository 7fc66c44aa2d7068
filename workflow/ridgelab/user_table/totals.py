"""Find the rows that sum up other rows, and so are not data."""

import re
from collections.abc import Sequence
from itertools import count, pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from ridgelab.user_table.cells import Cells
from ridgelab.user_table.messages import list_lines, warn

_TOTAL = re.compile(
    r"\b((sub)?total[set]?|totaal|sum|summe|somme|suma|(ins)?gesamt|overall"
    r"|mean|average|avg|mittelwert|moyenne)\b|^all$",
    re.IGNORECASE,
).search
_PLAIN_TOTAL = re.compile(r"(grand |sub-?)?totals?:?", re.IGNORECASE).fullmatch
_STATISTIC = re.compile(
    r"(median|sd|se|std\.? ?(dev)?|variance|min(imum)?|max(imum)?|count|n)[.:]?", re.IGNORECASE
).fullmatch
_MAX_ROUNDING = 0.05  # of a column's standard deviation, by which a printed sum or mean may be off
_MANY_ROWS = 3  # With fewer, as in 1, 2, 3 or 1, 3, 2, a value is often a sum or mean by chance.


def closing_labels(cells: Cells) -> set[str]:
    """The labels of the summaries that end the table, which may stand in a column of numbers."""
    return {cell.lower() for row in _closing_rows(cells) for cell in row if _is_label(cell)}


def find_totals(cells: Cells, values: NDArray[np.float64]) -> list[int]:
    """The rows whose label and numbers both show a summary. Warns of those, and of any in doubt."""
    size = len(values)
    seen = dict(enumerate(cells.first_rows))
    seen.update(zip(count(size - len(cells.last_rows)), cells.last_rows))
    labelled = [row for row, whole in seen.items() if any(map(_TOTAL, whole))]
    closing = range(size - len(_closing_rows(cells)), size)

    # Subtotals are left out only from a table so short that all of them are seen.
    sums = [row for row in labelled if re.search("total", " ".join(seen[row]), re.IGNORECASE)]
    totals = _subtotals(values, sums) if len(seen) == size else set()
    for start in closing:
        data = np.delete(values[:start], [row for row in totals if row < start], axis=0)
        if any(_sums_up(values[row], data) for row in labelled if row >= start):
            totals.update(range(start, size))
            break

    doubtful = {row for row in labelled if row in closing or any(map(_PLAIN_TOTAL, seen[row]))}
    if size > _MANY_ROWS + 1 and np.allclose(values[-1], np.nansum(values[:-1], 0), 1e-9, 0):
        doubtful.add(size - 1)
    doubtful = {row for row in doubtful - totals if not np.isnan(values[row]).any()}
    for rows, fate in [(totals, "and {} left out"), (doubtful, "but {} taken as data")]:
        if rows:
            look, verb = ("look", "are") if len(rows) > 1 else ("looks", "is")
            lines = list_lines(cells.lines[sorted(rows)])
            warn(f"{lines} {look} like a total or mean of other rows, {fate.format(verb)}")
    return sorted(totals)


def _is_label(cell: str) -> bool:
    return bool(_TOTAL(cell) or _STATISTIC(cell))


def _closing_rows(cells: Cells) -> list[list[str]]:
    return list(takewhile(lambda row: any(map(_is_label, row)), reversed(cells.last_rows)))


def _subtotals(values: NDArray[np.float64], labelled: Sequence[int]) -> set[int]:
    """The rows that hold the sums of the group above them. A first row's group lies below."""
    groups = {row: values[previous + 1 : row] for previous, row in pairwise([-1, *labelled])}
    if 0 in groups:
        groups[0] = np.delete(values, labelled, axis=0)
    return {
        row
        for row, group in groups.items()
        if len(group) > 1 and _all_present(values[row], _matches(values[row], group)[0])
    }


def _sums_up(row: NDArray[np.float64], data: NDArray[np.float64]) -> bool:
    if len(data) < _MANY_ROWS:
        return len(data) > 1 and _all_present(row, _matches(row, data)[0])
    is_sum, is_mean = _matches(row, data)
    # The total of a rate or a price is no sum, so one column of many terms is proof enough.
    has_many_terms = (np.abs(data) > 0).sum(axis=0) >= _MANY_ROWS
    return bool((is_sum & has_many_terms).any()) or _all_present(row, is_sum | is_mean)


def _matches(row: NDArray[np.float64], data: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each column, whether the row holds the sum of `data`, and whether it holds the mean."""
    present = np.ma.masked_invalid(data)
    statistics = np.ma.stack([present.sum(axis=0), present.mean(axis=0)]).filled(np.nan)
    is_near = np.isclose(row, statistics, 1e-9, _MAX_ROUNDING * present.std(axis=0).filled(0))
    # A spreadsheet rounds the result, and also the cells from which it was computed.
    is_rounded = np.any([statistics.round(digits) == row for digits in range(7)], axis=0)
    return is_near & (is_rounded | np.isclose(row, statistics, 1e-3, 0))


def _all_present(row: NDArray[np.float64], matches: NDArray[np.bool_]) -> bool:
    return bool(matches.any() and matches[~np.isnan(row)].all())
