"""One panel of MSE, Δ or dMMSE's weight against the number of tasks, M."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ridgelab.plots.icl_rows import panel_rows, some_of
from ridgelab.plots.icl_style import LABELS, draw_curve, half_width, with_size
from ridgelab.plots.labels import label_of
from ridgelab.plots.styles import Style, styles_of, variant
from ridgelab.plots.theme import scaled
from ridgelab.plots.users_axes import add_legend, current_axes

_COLUMNS = LABELS | {"dmmse_weight": "weight of dMMSE"}


def plot_mse_vs_m(
    result: Any,
    ax: Axes | None = None,
    *,
    distribution: str = "gaussian",
    column: str = "mse_per_dim",
    K: int | Sequence[int] | None = None,
) -> Axes:
    """Draw an evaluation, a list of them, or one setting's rows of `mse_vs_m.csv`; return `ax`.

    `column` may also be `delta_ridge`, `delta_dmmse` or `dmmse_weight`. Values are averaged over K,
    unless `K` gives one or several to draw: a table must then be like `mse_vs_k.csv`, and its
    values are divided by D. Bands are ± one deviation between replicates where there are several,
    and otherwise between pools.
    """
    return add_legend(draw_against_m(result, ax, distribution, column, K))


def draw_against_m(
    result: Any,
    ax: Axes | None,
    distribution: str,
    column: str,
    K: int | Sequence[int] | None = None,
) -> Axes:
    """`plot_mse_vs_m` without a legend."""
    if column not in list(_COLUMNS):
        raise ValueError(f"column must be one of {', '.join(_COLUMNS)}, got {column!r}")
    if K is None:
        source, rows = column, panel_rows(result, "summary", distribution, column)
        parts, divisor = {"": rows}, 1
    elif column == "dmmse_weight":
        raise ValueError("dmmse_weight is fitted over every K at once, so it takes no K")
    else:
        source = column.removesuffix("_per_dim")
        rows = panel_rows(result, "by_k", distribution, source)
        parts = {f", $K = {k}$": rows[k == rows.K] for k in some_of("K", K, set(rows.K))}
        divisor = rows.dim.iloc[0]

    ax = ax or current_axes()
    styles = styles_of(rows.estimator, ax)
    prefix = "" if column == "mse_per_dim" else f"{column}_"
    for name in rows.estimator.unique():
        for suffix, at_k in parts.items():
            part = at_k[at_k.estimator == name].sort_values("M")
            if name == "ridge":  # which is trained on nothing, so M = ∞ is no other model
                pooled = part[np.isfinite(part.M)]
                part = pooled if len(pooled) else part[:1].assign(M=np.nan)
            values = {"y": part[source], "spread": half_width(part, "pool_sd", prefix)}
            points = (pd.DataFrame(values) / divisor).assign(M=part.M)
            _draw(ax, points, label_of(name) + suffix, partial(_unused, ax, styles, name))

    _pool_axis(ax)
    # The limits cover all that is on the axes, and so the curves of an earlier call.
    low, high = min(0, ax.dataLim.y0), max(0, ax.dataLim.y1)
    if column == "dmmse_weight":
        margin = 0.05 * (max(1, high) - low)
        ax.set_ylim(low - margin, max(1, high) + margin)
    else:
        ax.set_ylim(0, 1.05 * high or 1)
    ax.set(xlabel="$M$ (tasks in the pool)", ylabel=_COLUMNS[column])
    return ax


def _draw(ax: Axes, points: pd.DataFrame, label: str, next_style: Callable[[], Style]) -> None:
    """A curve through the `points` that have a pool, and a level line for each that has none."""
    if not np.isfinite(points.y).any():
        label = f"{label}: {'infinite' if np.isinf(points.y).any() else 'undefined'}"
        ax.plot([], [], color=next_style()["color"], linestyle="none", label=label)
        return
    pooled = np.isfinite(points.M)
    if len(curve := points[pooled]):
        draw_curve(ax, curve.M, curve.y, curve.spread, label=label, **next_style())
    for level, spread, size in points[~pooled & np.isfinite(points.y)].to_numpy():
        text = label if len(points) == 1 and np.isnan(size) else with_size(label, size)
        style = next_style()
        # It stops short of the edges, so that the markers at its ends are whole.
        ax.axhline(level, 0.02, 0.98, label=text, markersize=scaled(2.5), **style)
        if spread > 0:
            ax.axhspan(level - spread, level + spread, color=style["color"], alpha=0.25, lw=0)


def _unused(ax: Axes, styles: dict[Any, Style], name: str) -> Style:
    """An estimator's style, or its next variant if `ax` already has lines of that estimator."""
    label = label_of(name)
    taken = sum(
        str(line.get_color()) == styles[name]["color"]
        and f"{line.get_label()},".startswith((f"{label},", f"{label}:"))
        for line in ax.lines
    )
    return variant(styles, name, taken, styles, dashed=True)


def _pool_axis(ax: Axes) -> None:
    """A log₂ axis for M, with ticks at up to five powers of two, or else at its two ends."""
    lines = [line for other in ax.get_shared_x_axes().get_siblings(ax) for line in other.lines]
    curves = [line.get_xdata() for line in lines if line.get_transform() is line.axes.transData]
    sizes = sorted({size for x in curves for size in np.ravel(x) if 0 < size < math.inf})
    ax.set_xscale("log", base=2)
    if not sizes:
        ax.set_xticks([])
        return
    margin = 1.05 * (sizes[-1] / sizes[0]) ** 0.05
    ax.set_xlim(sizes[0] / margin, sizes[-1] * margin)
    low, high = math.ceil(math.log2(sizes[0])), math.floor(math.log2(sizes[-1]))
    if high > low:
        ax.set_xticks([2**k for k in range(low, high + 1, math.ceil((high - low) / 4))])
    else:
        ends = sorted({sizes[0], sizes[-1]})
        ax.set_xticks(ends, [f"{size:,.0f}" for size in ends])
