"""One panel of MSE or Δ against the number of examples, K."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ridgelab.plots.icl_curves import curves_of
from ridgelab.plots.icl_rows import SETTING, panel_rows
from ridgelab.plots.icl_style import LABELS, draw_curve, guide, half_width, log_axis
from ridgelab.plots.styles import hollow
from ridgelab.plots.theme import scaled
from ridgelab.plots.users_axes import add_legend, current_axes

# Δ elsewhere is divided by D, as MSE / D is. Here neither is.
_COLUMNS = {"mse": "MSE"} | {
    name: f"$D$ · {LABELS[name]}" for name in ("delta_ridge", "delta_dmmse")
}


def plot_mse_vs_k(
    result: Any,
    ax: Axes | None = None,
    *,
    distribution: str = "gaussian",
    pool_sizes: Sequence[int] | None = None,
    column: str = "mse",
) -> Axes:
    """Draw an evaluation, a list of them, or one setting's rows of `mse_vs_k.csv`, and return `ax`.

    dMMSE gets a curve for each of `pool_sizes` (by default up to four, spread over the table's).
    Other estimators are shown at the largest of them, and ridge where it has the most prompts.
    Where dMMSE is not drawn, each estimator that depends on M gets a curve for each size listed.

    `column` may also be `delta_ridge` or `delta_dmmse`. A band is ± one deviation between
    replicates where there are several, and otherwise, for `mse`, a 95% interval.
    """
    return add_legend(draw_against_k(result, ax, distribution, pool_sizes, column))


def draw_against_k(
    result: Any,
    ax: Axes | None,
    distribution: str,
    pool_sizes: Sequence[int] | None,
    column: str = "mse",
) -> Axes:
    """`plot_mse_vs_k` without a legend."""
    if column not in list(_COLUMNS):
        raise ValueError(f"column must be one of {', '.join(_COLUMNS)}, got {column!r}")
    rows = panel_rows(result, "by_k", distribution, column)
    ax = ax or current_axes()
    curves = curves_of(rows, pool_sizes, column, ax)
    dim, points, variance = (rows[name].iloc[0] for name in SETTING)
    is_mse = column == "mse"

    exact = rows.dropna(subset="exact").drop_duplicates("K").sort_values("K")
    if has_exact := is_mse and len(exact) > 0:
        ax.plot(
            exact.K,
            exact.exact,
            color="black",
            linewidth=scaled(0.8),
            label="ridge, exact",
            zorder=3,
        )
    for curve in curves:
        part = curve.rows.sort_values("K")
        style = curve.style | {"label": curve.label, "markevery": math.ceil(len(part) / 24)}
        if curve.estimator == "ridge":
            style |= {"zorder": 4} | ({"linestyle": "none"} if has_exact else {})
        spread = half_width(part, "se", "" if is_mse else f"{column}_")
        draw_curve(ax, part.K, part[column], spread, **style)
        # Where the mean is infinite, the median still shows the peak.
        if is_mse and np.isinf(part.mse).any() and part["median"].notna().any():
            median = style | hollow() | {"label": f"{curve.label}, median", "linestyle": ":"}
            ax.plot(part.K, part["median"], markersize=scaled(2.5), **median)

    if is_mse:
        ax.axhline(variance, label="noise floor $σ^2$", **guide("--"))
    if dim < points:
        ax.axvline(dim + 1, label="$K - 1 = D$", **guide())
    if is_mse and variance > 0:
        log_axis(ax)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 4, 5, 10], min_n_ticks=1))
    ax.set(xlabel="$K$ (examples, with the query)", ylabel=_COLUMNS[column])
    return ax
