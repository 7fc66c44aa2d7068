"""MSE against the one value in which the settings differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgelab.plots.icl_curves import Curve, curves_of, depending_on_m
from ridgelab.plots.icl_grid import title_of_sweep
from ridgelab.plots.icl_style import LABELS, TITLES, draw_curve, half_width, infinite, log_axis
from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.theme import em, panels

_AXES = {"noise_variance": "$σ^2$ (noise variance)", "dim": "$D$ (dimension)"}
_LINEAR_RANGE = 12  # positive values that span more get a logarithmic axis


def mse_vs_setting(table: pd.DataFrame, varied: str, pool_sizes: Sequence[int] | None) -> Figure:
    """Draw the rows of `mse_vs_m.csv` against `varied`, which is `noise_variance` or `dim`."""
    figure, axes = panels(1, 2, span=1.7, aspect=0.9, sharex=True, sharey=True)
    values = []
    for ax, (distribution, title) in zip(axes.flat, TITLES.items(), strict=True):
        rows = table[table.distribution == distribution].sort_values(varied, kind="stable")
        curves = curves_of(rows, pool_sizes if depending_on_m(rows) else None, "mse_per_dim", ax)
        _draw(ax, curves, varied)
        values += [curve.rows.mse_per_dim for curve in curves]
        ax.set(title=title, xlabel=_AXES[varied])
    ax = axes[0, 0]
    _setting_axis(ax, sorted(table[varied].unique()))
    shown = pd.concat(values).replace(np.inf, np.nan)
    ax.set_ymargin(0.1)  # room for the marks of infinite errors
    if 1e-9 * shown.max() < _LINEAR_RANGE * shown.min() < shown.max():
        log_axis(ax)
    else:
        ax.set_ylim(bottom=0)
    ax.set_ylabel(LABELS["mse_per_dim"])
    figure.suptitle(title_of_sweep(table, [varied]))
    shared_legend(figure, columns=5)
    return arrange(figure, least=(9, 11))


def _draw(ax: Axes, curves: Sequence[Curve], varied: str) -> None:
    """Infinite errors are arrows at the top, in a row for each curve."""
    height = 0.97
    for curve in curves:
        x, y, spread = curve.rows[varied], curve.rows.mse_per_dim, half_width(curve.rows, "pool_sd")
        if np.isfinite(y).any():
            draw_curve(ax, x, y, spread, label=curve.label, **curve.style)
        if len(at := x[np.isinf(y)]):
            (arrows,) = ax.plot(at, [height] * len(at), transform=ax.get_xaxis_transform())
            arrows.set(color=curve.style["color"], label=f"{curve.label}: infinite", **infinite())
            height -= 0.05


def _setting_axis(ax: Axes, values: Sequence[float]) -> None:
    """With a tick at each of the ascending `values` that has room for its label."""
    least = min(value for value in values if value > 0)
    if values[-1] > _LINEAR_RANGE * least:
        if values[0] > 0:
            ax.set_xscale("log")
        else:  # 0 gets a linear stretch of its own, as long as a fifth of the rest
            ax.set_xscale("symlog", linthresh=least, linscale=np.log10(values[-1] / least) / 5)
    scale = ax.xaxis.get_transform()
    places = scale.transform(np.array(values, dtype=float))
    length = places[-1] - places[0]
    ax.set_xlim(*scale.inverted().transform(places[[0, -1]] + [-0.05 * length, 0.05 * length]))
    # A panel is about two fifths of the figure, and a digit a little over half a font size.
    half_digit = length * 0.32 * em(ax.figure) / (0.38 * ax.figure.bbox.width)
    ticks, free_from = {}, -np.inf
    for value, place in zip(values, places, strict=True):
        half = half_digit * (len(label := f"{value:g}") + 0.5)
        if place - half >= free_from:
            ticks[value], free_from = label, place + half
    ax.set_xticks(list(ticks), ticks.values())
    ax.set_xticks(values, [""] * len(values), minor=True)
