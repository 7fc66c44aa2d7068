"""The in-context study's figures: the error against K, against M, and against the setting.

A setting is a dimension D, a largest K and a noise variance σ². `plots/in_context.py` defines the
other symbols.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgelab.plots.curves import SETTING, Curve, curves_of, depending_on_m, half_width
from ridgelab.plots.in_context import (
    LABELS,
    TITLES,
    draw_against_k,
    draw_against_m,
    draw_curve,
    label_last_row,
    log_axis,
)
from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.theme import Style, em, most_across, panels, scaled

_SWEEP_LABELS = {"noise_variance": "$σ^2$ (noise variance)", "dim": "$D$ (dimension)"}
_SYMBOLS = {"dim": "D", "points": "K", "noise_variance": "σ^2"}
_TASKS = {"pool": "pool", "gaussian": "Gaussian"}
_PANEL_WIDTH = 9.5  # in font sizes: six panels across the paper's two columns
# An axis becomes logarithmic above these ratios: of a sweep's largest positive value to its least,
# and of the highest to the lowest top among panels that share the axis.
_WIDEST_LINEAR_SWEEP, _MOST_UNEVEN_PANELS = 12, 6

Panel = tuple[str, Callable[[pd.DataFrame, Axes], object]]  # a distribution, and what draws it


def mse_vs_k(table: pd.DataFrame, pool_sizes: Sequence[int] | None) -> Figure:
    """Draw `mse_vs_k.csv`: the error against K, on Gaussian tasks and on the pool's tasks."""

    def draw(rows: pd.DataFrame, ax: Axes, distribution: str) -> None:
        sizes = pool_sizes if depending_on_m(rows[rows.distribution == distribution]) else None
        draw_against_k(rows, ax, distribution, sizes)

    kinds = [(name, partial(draw, distribution=name)) for name in ("gaussian", "pool")]
    if table.groupby(SETTING).ngroups > 1:
        return _grid_of_settings(table, kinds, "examples, $K$")
    figure, axes = panels(2, 1, aspect=0.515, sharex=True)
    for ax, (distribution, panel) in zip(axes.flat, kinds, strict=True):
        panel(table, ax)
        ax.set_title(TITLES[distribution])
    return _finish_one_setting(figure, axes, table)


def mse_vs_m(table: pd.DataFrame, K: Sequence[int] | None = None) -> Figure:
    """Draw the error and Δ against M, from `mse_vs_m.csv`, or with `K` from `mse_vs_k.csv`."""
    columns = ["mse_per_dim", "delta_dmmse" if set(table.estimator) == {"ridge"} else "delta_ridge"]
    if table.groupby(SETTING).ngroups > 1:
        kinds = [
            (name, partial(draw_against_m, distribution=name, column=column, K=K))
            for column in columns
            for name in TITLES
        ]
        return _grid_of_settings(table, kinds, "tasks, $M$")
    figure, axes = panels(2, 2, aspect=1.15, sharex=True)
    for pair, column in zip(axes, columns, strict=True):
        for ax, distribution in zip(pair, TITLES, strict=True):
            draw_against_m(table, ax, distribution, column, K)
            ax.set_title(TITLES[distribution] if column == columns[0] else "")
        pair[1].set_ylabel("")
    return _finish_one_setting(figure, axes, table)


def _finish_one_setting(figure: Figure, axes: np.ndarray, table: pd.DataFrame) -> Figure:
    """Add the title and the legend to a figure of a single setting, and lay it out."""
    figure.suptitle(", ".join(_describe(table)))
    label_last_row(axes)
    shared_legend(figure, columns=2)
    return arrange(figure, least=(4.5, 7.5))


def mse_vs_setting(table: pd.DataFrame, varied: str, pool_sizes: Sequence[int] | None) -> Figure:
    """Draw the rows of `mse_vs_m.csv` against `varied`, which is `noise_variance` or `dim`."""
    figure, axes = panels(1, 2, span=1.7, aspect=0.9, sharex=True, sharey=True)
    values = []
    for ax, (distribution, title) in zip(axes.flat, TITLES.items(), strict=True):
        rows = table[table.distribution == distribution].sort_values(varied, kind="stable")
        curves = curves_of(rows, pool_sizes if depending_on_m(rows) else None, "mse_per_dim", ax)
        _draw_sweep(ax, curves, varied)
        values += [curve.rows.mse_per_dim for curve in curves]
        ax.set(title=title, xlabel=_SWEEP_LABELS[varied])
    ax = axes[0, 0]
    _setting_axis(ax, sorted(table[varied].unique()))
    shown = pd.concat(values).replace(np.inf, np.nan)
    ax.set_ymargin(0.1)  # room for the marks of infinite errors
    if 1e-9 * shown.max() < _WIDEST_LINEAR_SWEEP * shown.min() < shown.max():
        log_axis(ax)
    else:
        ax.set_ylim(bottom=0)
    ax.set_ylabel(LABELS["mse_per_dim"])
    figure.suptitle(_title_of_sweep(table, [varied]))
    shared_legend(figure, columns=5)
    return arrange(figure, least=(9, 11))


def _draw_sweep(ax: Axes, curves: Sequence[Curve], varied: str) -> None:
    """Draw the curves against `varied`. Infinite errors are arrows at the top, a row per curve."""
    height = 0.97
    for curve in curves:
        x, y, spread = curve.rows[varied], curve.rows.mse_per_dim, half_width(curve.rows, "pool_sd")
        if np.isfinite(y).any():
            draw_curve(ax, x, y, spread, label=curve.label, **curve.style)
        if len(at := x[np.isinf(y)]):
            (arrows,) = ax.plot(at, [height] * len(at), transform=ax.get_xaxis_transform())
            arrows.set(
                color=curve.style["color"], label=f"{curve.label}: infinite", **_infinite_arrow()
            )
            height -= 0.05


def _setting_axis(ax: Axes, values: Sequence[float]) -> None:
    """Scale the x axis to the ascending `values`, and label each value that has room."""
    least = min(value for value in values if value > 0)
    if values[-1] > _WIDEST_LINEAR_SWEEP * least:
        if values[0] > 0:
            ax.set_xscale("log")
        else:  # 0 gets a linear stretch of its own, as long as a fifth of the rest
            ax.set_xscale("symlog", linthresh=least, linscale=np.log10(values[-1] / least) / 5)
    scale = ax.xaxis.get_transform()
    positions = scale.transform(np.array(values, dtype=float))
    length = positions[-1] - positions[0]
    ax.set_xlim(*scale.inverted().transform(positions[[0, -1]] + [-0.05 * length, 0.05 * length]))
    # A panel is about two fifths of the figure, and a digit a little over half a font size.
    half_digit = length * 0.32 * em(ax.figure) / (0.38 * ax.figure.bbox.width)
    ticks, free_from = {}, -np.inf
    for value, position in zip(values, positions, strict=True):
        half = half_digit * (len(label := f"{value:g}") + 0.5)
        if position - half >= free_from:
            ticks[value], free_from = label, position + half
    ax.set_xticks(list(ticks), ticks.values())
    ax.set_xticks(values, [""] * len(values), minor=True)


def _grid_of_settings(table: pd.DataFrame, kinds: Sequence[Panel], x_label: str) -> Figure:
    """Draw a column of panels for each setting, with a row for each of `kinds`, on shared axes.

    Settings that do not fit across the page wrap into further blocks of rows.
    """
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
        *others, last = _describe(rows, varied)
        column[0].set_title("\n".join(filter(None, [", ".join(others), last])))
    for alike in cells.T:
        _share_y(alike)
    _share_x(list(cells.flat), crowded=across > 3)

    for ax in cells[:, :-1].flat:
        ax.set_xlabel("")
    for index, ax in enumerate(cells[:, -1]):
        ax.set_xlabel(x_label if index + across >= len(settings) else "")
    for ax in spare.flat:
        ax.remove()
    figure.align_ylabels(axes[:, 0])  # aligning the unlabelled columns too would be slow
    figure.suptitle(_title_of_sweep(table, varied))
    shared_legend(figure, columns=6)
    return arrange(figure, least=(4.5, 5))


def _point_at_infinite(ax: Axes) -> None:
    """Draw an arrow for each curve that is infinite throughout.

    Such a curve is otherwise only a note in the legend, which cannot say in which panel it is.
    """
    notes = [line for line in ax.lines if not np.size(line.get_xdata())]
    for index, line in enumerate(notes, 1):
        place = ([index / (len(notes) + 1)], [0.93])
        line.set(data=place, transform=ax.transAxes, **_infinite_arrow())


def _share_y(axes: Sequence[Axes]) -> None:
    """Give the panels one y scale. If it is logarithmic, errors near 0 leave through the bottom."""
    drawn = [ax for ax in axes if np.isfinite(ax.dataLim.y1)] or axes
    bottoms, tops = np.transpose([ax.get_ylim() for ax in drawn])
    floors = [ax.get_ylim()[0] for ax in axes if ax.get_yscale() == "log"]
    if floors or tops.max() > _MOST_UNEVEN_PANELS * tops.min():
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
    """Share the x axis among panels of equal range. A panel with no curve takes the widest."""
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


def _infinite_arrow() -> Style:
    return {"marker": r"$\uparrow$", "markersize": scaled(6), "linestyle": "none"}


def _title_of_sweep(table: pd.DataFrame, varied: Sequence[str]) -> str:
    names = ", ".join(f"${_SYMBOLS[name]}$" for name in varied)
    fixed = ", ".join(_describe(table, [name for name in SETTING if name not in varied]))
    return f"Varying {names}" + (f", at {fixed}" if fixed else "")


def _describe(rows: pd.DataFrame, columns: Sequence[str] = SETTING) -> list[str]:
    """Write the values of a setting's `columns` in TeX, such as `$D = 8$`."""
    texts = []
    for name in columns:
        sign = r"\leq" if name == "points" else "="
        digits, _, power = f"{rows[name].iloc[0]:g}".partition("e")
        number = rf"{digits} \cdot 10^{{{int(power)}}}" if power else digits
        texts.append(f"${_SYMBOLS[name]} {sign} {number}$")
    return texts
