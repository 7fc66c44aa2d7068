"""The paths of gradient descent and SGD over the contours of the cost."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.solvers_style import NAMES, styles
from ridgelab.plots.theme import panels, scaled

SHAPE = 0.75  # a panel's height over its width
RINGS = 4  # contours from the minimum out to the start


def paths(table: pd.DataFrame) -> Figure:
    """A panel for each condition number. All have one scale on both axes, so angles are true."""
    parts = list(table.groupby("condition_number", sort=False))
    columns = min(len(parts), 2)
    rows = math.ceil(len(parts) / columns)
    figure, axes = panels(rows, columns, span=columns, aspect=SHAPE + 0.16)
    figure.set_layout_engine("compressed")  # which allows for panels of a fixed shape
    window = _window(table)
    for ax, (condition_number, part) in zip(axes.flat, parts, strict=False):
        ax.set(xlim=window[0], ylim=window[1], xlabel="$w_1$", ylabel="$w_2$", aspect="equal")
        ax.set_title(f"condition number {condition_number:g}")
        _draw_contours(ax, part.iloc[0], window)
        _draw_paths(ax, part)
    for ax in axes.flat[len(parts) :]:
        ax.remove()
    shared_legend(figure, axes[0, 0].get_legend_handles_labels()[0])
    return arrange(figure)


def _window(table: pd.DataFrame) -> np.ndarray:
    """The limits of w₁ and of w₂: of a panel's shape, and around every path and minimum."""
    points = np.vstack([table[["w1", "w2"]], table[["best_w1", "best_w2"]]])
    low, high = points.min(0), points.max(0)
    shape = np.array([1, SHAPE])
    half = 0.6 * max((high - low) / shape) * shape
    return np.column_stack([(low + high) / 2 - half, (low + high) / 2 + half])


def _draw_contours(ax: Axes, start: pd.Series, window: np.ndarray) -> None:
    """Evenly spaced ellipses, one of which passes through the start."""
    w1, w2 = np.meshgrid(*(np.linspace(low, high, 300) for low, high in window))
    u, v = w1 - start["best_w1"], w2 - start["best_w2"]
    excess = (start["a11"] * u**2 + 2 * start["a12"] * u * v + start["a22"] * v**2) / 2
    ring = RINGS * np.sqrt(excess.clip(0) / start["excess"])
    levels = np.arange(1, min(ring.max(), 10 * RINGS))
    ax.contour(w1, w2, ring, levels=levels, colors="0.75", linewidths=scaled(0.5), zorder=1)


def _draw_paths(ax: Axes, part: pd.DataFrame) -> None:
    style = styles(NAMES)
    looks: dict[Any, dict[str, Any]] = {
        "gd": {"marker": "o", "ms": scaled(2.2), "lw": scaled(1)},
        "sgd": {"lw": scaled(0.6)},
    }
    for solver, path in part.groupby("solver", sort=False):
        name, steps = str(solver), path["steps"].iloc[-1]
        label = f"{NAMES[name]}, {steps:,} step{'s' * int(steps != 1)}"
        ax.plot(path["w1"], path["w2"], color=style[name]["color"], label=label, **looks[name])
    # Gradient descent's steps are marked again on top, or SGD's path would hide the last of them.
    gd = part[part["solver"] == "gd"]
    ax.plot(gd["w1"], gd["w2"], ls="none", color=style["gd"]["color"], **looks["gd"])
    start = part.iloc[0]
    mark: dict[str, Any] = {"mfc": "black", "mec": "white", "mew": scaled(0.4), "zorder": 4}
    ax.plot(start["w1"], start["w2"], "o", ms=scaled(5), label="start", **mark)
    ax.plot(start["best_w1"], start["best_w2"], "*", ms=scaled(9), label="minimum", **mark)
