"""Time against n, d and k."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from ridgelab.plots.solvers_style import styles
from ridgelab.plots.theme import GUIDE, panels, plain

AXES = {"n": "rows $n$", "d": "columns $d$", "k": "steps $k$"}
STAGES = {"gram": "building $A$", "factor": "{}", "iterate": "{}, loop", "total": "{}, all"}
GROUPS = ("Direct", "Factorising $A$", "Iterative")
COLUMNS = 3


def cost(timings: pd.DataFrame, exponents: pd.DataFrame) -> Figure:
    """A log-log panel for each kind of solver and each variable."""
    group = np.select([timings["k"].notna(), timings["stage"] == "factor"], [2, 1], 0)
    keys = [group, timings["variable"].map(list(AXES).index)]
    parts = [(GROUPS[group[part.index[0]]], part) for _, part in timings.groupby(keys)]
    columns = min(len(parts), COLUMNS)
    figure, axes = panels(
        math.ceil(len(parts) / columns), columns, span=2 * columns / 3, aspect=1.42
    )
    figure.set_layout_engine("constrained", h_pad=0.08)
    fits = exponents.set_index(["solver", "stage", "variable"]).to_dict("index")
    for ax, (title, part) in zip(axes.flat, parts, strict=False):
        _panel(ax, title, part, fits, styles(timings["solver"]))
    for ax in axes.flat[len(parts) :]:
        ax.remove()
    for ax in axes[:, 0]:
        ax.set_ylabel("seconds")
    point: dict[str, Any] = {"color": "black", "marker": "o", "linestyle": ""}
    first = timings.iloc[0]
    threads = f", {first['threads']} thread" + "s" * int(first["threads"] > 1)
    handles = [
        Line2D([], [], label="fitted", **point),
        Line2D([], [], label="not fitted", markerfacecolor="white", **point),
        Line2D([], [], label="slope of theory", color=GUIDE, linestyle=":", linewidth=0.8),
        Line2D(
            [], [], label=plain(first["hardware"]) + threads * (first["device"] == "cpu"), ls=""
        ),
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=4 if columns > 2 else 2)
    return figure


def _panel(ax: Axes, title: str, part: pd.DataFrame, fits: Any, style: Any) -> None:
    variable = part["variable"].iloc[0]
    handles = []
    for (solver, stage), series in part.groupby(["solver", "stage"], sort=False):
        fit = fits[solver, stage, variable]
        x, y = series[variable].to_numpy(float), series["seconds"].to_numpy()
        fitted = series["fitted"].to_numpy()
        look = {**style[solver], "markersize": 3.2, "markeredgewidth": 0.7}
        if stage == "gram":
            look |= {"color": "black", "marker": "X"}
        line: dict[str, Any] = {
            "linewidth": 0.9,
            "linestyle": (0, (3, 1.5)) if stage == "total" else "-",
        }
        ax.vlines(x, series["q1"], series["q3"], color=look["color"], linewidth=0.8)
        ax.plot(x, y, markerfacecolor="white", **look, **line)
        ax.plot(x[fitted], y[fitted], linestyle="", **look)
        label = STAGES[str(stage)].format(solver) + ": "
        if fitted.any():
            label += f"{fit['measured']:.2f} ± {fit['high'] - fit['measured']:.2f}".replace(
                "-", "−"
            )
        else:
            label += "no fit"
        # The line of a whole call lies close to those of its stages, so it gets a guide to the
        # theory's slope only if none of them is drawn.
        if fitted.any() and (
            stage != "total" or part["stage"][part["solver"] == solver].nunique() == 1
        ):
            level = np.exp(np.log(y[fitted] / x[fitted] ** fit["theory"]).mean())
            # Unlike plot, add_artist leaves the limits to the data.
            guide = Line2D(x, level * x ** fit["theory"], color=GUIDE, ls=":", lw=0.8, zorder=1)
            ax.add_artist(guide)
        handles.append(Line2D([], [], label=f"{label} ({fit['theory']})", **look, **line))
    shared, differing = _fixed_sizes(part, variable)
    ax.set(xscale="log", yscale="log", xlabel=AXES[variable], title=", ".join([title, *shared]))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.legend(
        handles=handles,
        title="\n".join(differing),
        loc="upper center",
        bbox_to_anchor=(0.42, -0.25),
        borderaxespad=0,
        borderpad=0,
        handlelength=2.8,
        handletextpad=0.5,
    )


def _fixed_sizes(part: pd.DataFrame, variable: str) -> tuple[list[str], list[str]]:
    """Texts for the sizes that all of a panel's lines share, and for those that differ."""
    shared, differing = [], []
    for name in AXES:
        sizes = part[[name, "solver"]].dropna().drop_duplicates().to_numpy()
        if name == variable or not len(sizes):
            continue
        if part[name].nunique() == 1:
            shared.append(f"${name}$ = {int(sizes[0, 0]):,}")
        else:
            differing.append(f"${name}$ = " + ", ".join(f"{int(v):,} ({s})" for v, s in sizes))
    return shared, differing
