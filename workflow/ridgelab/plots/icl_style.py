"""The labels, bands and axes that the in-context figures share."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from ridgelab.plots.theme import GUIDE, scaled

TITLES = {"pool": "tasks from the pool", "gaussian": "Gaussian tasks"}
LABELS = {"mse_per_dim": "MSE / $D$", "delta_ridge": "Δ to ridge", "delta_dmmse": "Δ to dMMSE"}


def infinite() -> dict[str, Any]:
    """The style of an arrow that stands for an infinite error."""
    return {"marker": r"$\uparrow$", "markersize": scaled(6), "linestyle": "none"}


def guide(dashes: Any = ":") -> dict[str, Any]:
    """The style of a reference line."""
    return {"color": GUIDE, "linestyle": dashes, "linewidth": scaled(0.7)}


def size_label(size: float) -> str:
    """A pool's size in TeX: as 2^k if it is a power of two above 512, and otherwise in digits."""
    if math.isinf(size):
        return r"\infty"
    return (
        f"2^{{{math.log2(size):.0f}}}" if size > 512 and math.log2(size) % 1 == 0 else f"{size:.0f}"
    )


def with_size(label: str, size: float) -> str:
    return f"{label}, no pool" if math.isnan(size) else f"{label}, $M = {size_label(size)}$"


def half_width(rows: pd.DataFrame, otherwise: str, prefix: str = "") -> pd.Series:
    """Of one curve's band: `replicate_sd` if it has replicates, and else the column `otherwise`.

    That is `pool_sd`, or `se` for a 95% interval. With neither column, it is NaN.
    """
    spreads = rows.reindex(columns=[f"{prefix}replicate_sd", f"{prefix}{otherwise}"]).astype(float)
    replicates, other = (spreads[column] for column in spreads)
    return replicates if replicates.notna().any() else other * (1.96 if otherwise == "se" else 1)


def draw_curve(ax: Axes, x: pd.Series, y: pd.Series, spread: pd.Series, **style: Any) -> None:
    """A line through the finite values, in a band of ± `spread`."""
    y = y.where(np.isfinite(y))
    ax.plot(x, y, markersize=scaled(2.5), **style)
    low, high = y - spread, y + spread
    shade = {"color": style["color"], "alpha": 0.25}
    ax.fill_between(x, low, high, linewidth=0, **shade)
    # A band around a point with no neighbour has no area, so it is drawn as a bar.
    if (alone := low.notna() & low.shift(1).isna() & low.shift(-1).isna()).any():
        ax.vlines(x[alone], low[alone], high[alone], linewidth=scaled(4), **shade)


def log_axis(ax: Axes) -> None:
    """Call this once the vertical limits are set, since the ticks depend on them."""
    ax.set_yscale("log")
    low, high = ax.get_ylim()
    steps = (1, 2, 5) if high < 10 * low else (1, 3) if high < 1e3 * low else (1,)
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=steps))
    ax.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    ax.yaxis.set_minor_formatter(ticker.NullFormatter())


def label_last_row(axes: Any) -> None:
    for ax in axes[:-1].flat:
        ax.set_xlabel("")
