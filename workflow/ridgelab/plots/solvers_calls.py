"""The time of whole calls of `solve`, and of factorising A, against n, d and k."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.solvers_style import styles
from ridgelab.plots.theme import panels, plain, scaled

AXES = {"n": "rows $n$", "d": "columns $d$", "k": "steps $k$"}
GROUPS = ("Direct", "Factorising $A$", "Iterative")
COLUMNS = 3


def calls(timings: pd.DataFrame) -> Figure:
    """A log-log panel for each kind of solver and each variable."""
    chosen = timings["stage"].isin(["total", "factor"])
    table = timings[chosen] if chosen.any() else timings
    group = np.select([table["k"].notna(), table["stage"] == "factor"], [2, 1], 0)
    parts = list(table.groupby([group, table["variable"].map(list(AXES).index)]))
    columns = min(len(parts), COLUMNS)
    rows = math.ceil(len(parts) / columns)
    figure, axes = panels(rows, columns, span=max(1, 2 * columns / 3), aspect=0.9)
    style = styles(table["solver"])
    for ax, ((kind, _), part) in zip(axes.flat, parts, strict=False):
        for _, curve in part.groupby(["solver", "stage"], sort=False):
            draw_times(ax, curve, style[curve["solver"].iloc[0]])
        ax.set_xlabel(AXES[part["variable"].iloc[0]])
        ax.set_title("\n".join([GROUPS[kind], *_fixed_sizes(part)]))
        show_two_powers(ax)
    for ax in axes.flat[len(parts) :]:
        ax.remove()
    for ax in axes[:, 0]:
        ax.set_ylabel("seconds")
    figure.supxlabel(name_of_machine(table), fontsize="small")
    looks: dict[str, Any] = {name: style[name] for name in table["solver"].unique()}
    handles = [Line2D([], [], label=name, **look) for name, look in looks.items()]
    shared_legend(figure, handles, side="upper")
    return arrange(figure)


def draw_times(ax: Axes, curve: pd.DataFrame, look: dict[str, Any]) -> None:
    """One sweep's medians and quartiles. The points to which its exponent was fitted are filled."""
    x, y, fitted = curve[curve["variable"].iloc[0]].astype(float), curve["seconds"], curve["fitted"]
    look = {**look, "markersize": scaled(3.2), "markeredgewidth": scaled(0.7)}
    ax.vlines(x, curve["q1"], curve["q3"], color=look["color"], linewidth=scaled(0.8))
    ax.loglog(x, y, markerfacecolor="white", linewidth=scaled(1), **look)
    ax.loglog(x[fitted], y[fitted], linestyle="", **look)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_formatter(NullFormatter())


def show_two_powers(ax: Axes) -> None:
    """Only powers of ten are labelled, and a scale needs two. Widen it to the nearest two."""
    for name, limits in {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}.items():
        low, high = np.log10(limits)
        if math.floor(high) <= math.ceil(low):
            first = round((low + high - 1) / 2)
            ax.set(**{name: (10 ** min(low, first - 0.05), 10 ** max(high, first + 1.05))})


def name_of_machine(timings: pd.DataFrame) -> str:
    first = timings.iloc[0]
    threads = f", {first['threads']} thread" + "s" * int(first["threads"] > 1)
    return plain(first["hardware"]) + threads * (first["device"] == "cpu")


def _fixed_sizes(part: pd.DataFrame) -> list[str]:
    """A line for the sizes that a panel's curves share, and one for each size that they do not."""
    shared, differing = [], []
    for name in AXES:
        sizes = part[[name, "solver"]].dropna().drop_duplicates().to_numpy()
        if name == part["variable"].iloc[0] or not len(sizes):
            continue
        if part[name].nunique() == 1:
            shared.append(f"${name} = {int(sizes[0, 0]):,}$".replace(",", "{,}"))
        else:
            differing.append(f"${name}$ = " + ", ".join(f"{int(v):,} ({s})" for v, s in sizes))
    return [", ".join(shared)] * bool(shared) + differing
