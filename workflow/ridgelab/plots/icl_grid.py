"""Several settings in one figure: a column of panels for each, on shared axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgelab.plots.icl_rows import SETTING
from ridgelab.plots.icl_style import infinite, log_axis
from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.theme import most_across, panels

_SYMBOLS = {"dim": "D", "points": "K", "noise_variance": "σ^2"}
_TASKS = {"pool": "pool", "gaussian": "Gaussian"}
_PANEL_WIDTH = 9.5  # in font sizes: six panels across the paper's two columns
_LINEAR_RANGE = 6  # panels whose heights differ by more cannot be read on one linear axis

Panel = tuple[str, Callable[[pd.DataFrame, Axes], Any]]  # a distribution, and what draws it


def describe(rows: pd.DataFrame, columns: Sequence[str] = SETTING) -> list[str]:
    """The values of some of a setting's `columns`, in TeX."""
    texts = []
    for name in columns:
        sign = r"\leq" if name == "points" else "="
        digits, _, power = f"{rows[name].iloc[0]:g}".partition("e")
        number = rf"{digits} \cdot 10^{{{int(power)}}}" if power else digits
        texts.append(f"${_SYMBOLS[name]} {sign} {number}$")
    return texts


def title_of_sweep(table: pd.DataFrame, varied: Sequence[str]) -> str:
    names = ", ".join(f"${_SYMBOLS[name]}$" for name in varied)
    fixed = ", ".join(describe(table, [name for name in SETTING if name not in varied]))
    return f"Varying {names}" + (f", at {fixed}" if fixed else "")


def grid(table: pd.DataFrame, kinds: Sequence[Panel], x_label: str) -> Figure:
    """A row for each of `kinds`. Settings that do not fit across wrap into more such blocks."""
    settings = [rows for _, rows in table.groupby(SETTING)]
    varied = [name for name in SETTING if table[name].nunique() > 1]
    most = min(6, most_across(_PANEL_WIDTH))
    blocks = math.ceil(len(settings) / most)
    across, down = math.ceil(len(settings) / blocks), blocks * len(kinds)
    span = min(2, 2.4 * (across + 1) / most)
    row_height = min(0.45, 2.15 / down, 1.45 / len(kinds))  # in columns' widths, to fit a page
    figure, axes = panels(down, across, span=span, aspect=row_height * across / span)
    # cells[i, j] is the panel of setting i and kind j.
    cells = axes.reshape(blocks, len(kinds), across).transpose(0, 2, 1).reshape(-1, len(kinds))
    cells, spare = cells[: len(settings)], cells[len(settings) :]

    for index, (rows, column) in enumerate(zip(settings, cells, strict=True)):
        for ax, (distribution, draw) in zip(column, kinds, strict=True):
            draw(rows, ax)
            _point_at_infinite(ax)
            first = index % across == 0
            ax.set_ylabel(f"{_TASKS[distribution]}\n{ax.get_ylabel()}" if first else "")
            ax.tick_params(labelleft=first, labelbottom=ax is column[-1])
        *others, last = describe(rows, varied)
        column[0].set_title("\n".join(filter(None, [", ".join(others), last])))
    for alike in cells.T:
        _share_y(alike)
    _share_x(cells.ravel(), crowded=across > 3)

    for ax in cells[:, :-1].flat:
        ax.set_xlabel("")
    for index, ax in enumerate(cells[:, -1]):
        ax.set_xlabel(x_label if index + across >= len(settings) else "")
    for ax in spare.flat:
        ax.remove()
    figure.align_ylabels()
    figure.suptitle(title_of_sweep(table, varied))
    shared_legend(figure, columns=6)
    return arrange(figure, least=(4.5, 5))


def _point_at_infinite(ax: Axes) -> None:
    """An infinite curve is only a note in the legend, which could not say of which setting."""
    notes = [line for line in ax.lines if not np.size(line.get_xdata())]
    for index, line in enumerate(notes, 1):
        place = ([index / (len(notes) + 1)], [0.93])
        line.set(data=place, transform=ax.transAxes, **infinite())


def _share_y(axes: Sequence[Axes]) -> None:
    """One scale. If it is logarithmic, errors that fall to 0 leave through the bottom."""
    drawn = [ax for ax in axes if np.isfinite(ax.dataLim.y1)] or axes
    bottoms, tops = np.transpose([ax.get_ylim() for ax in drawn])
    floors = [ax.get_ylim()[0] for ax in axes if ax.get_yscale() == "log"]
    if floors or tops.max() > _LINEAR_RANGE * tops.min():
        lines = [line for ax in axes for line in ax.lines if line.get_transform() is ax.transData]
        values = np.concatenate([tops, *(line.get_ydata() for line in lines)])
        # Far below the rest, a value is 0 but for rounding.
        floors.append(values[values > 1e-7 * tops.max()].min() / 1.5)
    for ax in axes:
        ax.set_yscale("linear")
    for ax in axes[1:]:
        ax.sharey(axes[0])
    if floors:
        axes[0].set_ylim(min(floors), tops.max() * (tops.max() / min(floors)) ** 0.04)
        log_axis(axes[0])
    else:
        axes[0].set_ylim(bottoms.min(), tops.max())


def _share_x(axes: Sequence[Axes], crowded: bool) -> None:
    """Among the panels with one range. A panel that has no curve takes the widest."""
    widest = max(axes, key=lambda ax: len(ax.get_xticks()))
    leaders = {widest.get_xlim(): widest}
    for ax in axes:
        leader = leaders.setdefault(ax.get_xlim(), ax) if len(ax.get_xticks()) else widest
        if leader is not ax:
            ax.sharex(leader)
    for ax in leaders.values():
        if ax.get_xscale() == "linear":
            ax.locator_params("x", nbins=4)
        elif crowded and len(ticks := ax.get_xticks()) > 4:
            ax.set_xticks(ticks[::2])
