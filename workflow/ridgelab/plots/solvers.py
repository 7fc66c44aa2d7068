"""How the iterative solvers converge, and that the SGD gradient is unbiased."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.theme import GUIDE, PALETTE, panels, scaled

METHODS: dict[Any, dict[str, Any]] = {
    ("gd", "constant"): {"label": "gradient descent", "color": PALETTE[1], "marker": "s"},
    ("sgd", "constant"): {"label": "SGD, constant step", "color": PALETTE[2], "marker": "^"},
    ("sgd", "decaying"): {"label": "SGD, decaying step", "color": PALETTE[3], "marker": "D"},
    ("sgd", "averaged"): {"label": "SGD, averaged", "color": PALETTE[5], "marker": "o"},
}
RATE: dict[str, Any] = {"label": r"bound $(1 - \eta\mu)^{2k}$", "color": "black", "ls": ":"}
DIRECT: dict[str, Any] = {"label": "a whole Cholesky solve", "color": GUIDE, "ls": "--"}
AXES = {"steps": "steps $k$", "operations": "floating-point operations", "seconds": "seconds"}


def convergence(curves: pd.DataFrame, times: pd.DataFrame) -> Figure:
    """A row for each condition number: the excess cost against steps, operations and seconds."""
    keys = ["condition_number", "solver", "schedule", "steps"]
    table = curves.merge(times[[*keys, "seconds"]], on=keys)
    parts = list(table.groupby("condition_number", sort=False))
    figure, axes = panels(len(parts), 3, span=2, aspect=0.92, sharex="col", sharey="row")
    thin = {"lw": scaled(0.9), "ms": scaled(2.2)}
    for row, (condition_number, part) in zip(axes, parts, strict=True):
        direct = times[
            (times["condition_number"] == condition_number) & (times["solver"] == "cholesky")
        ]
        for ax, column in zip(row, AXES, strict=True):
            for method, curve in part.groupby(["solver", "schedule"], sort=False):
                ax.loglog(curve[column], curve["excess"], **thin, **METHODS[method])
            gd = part[part["solver"] == "gd"]
            ax.loglog(gd[column], gd["bound"], **RATE)
            ax.minorticks_off()
            if column != "steps":
                ax.axvline(direct[column].iloc[0], lw=scaled(0.7), zorder=1, **DIRECT)
        row[0].set_ylabel(f"condition number {condition_number:g}\n$c(w) - c(w^*)$")
    for ax, label in zip(axes[-1], AXES.values(), strict=True):
        ax.set_xlabel(label)
    handles = [Line2D([], [], **style) for style in [*METHODS.values(), RATE, DIRECT]]
    shared_legend(figure, handles, columns=3, side="upper")
    return arrange(figure)


def unbiased(table: pd.DataFrame) -> Figure:
    """The error of a mean of m sampled gradients, and below it the same over its theory."""
    figure, axes = panels(2, 1, aspect=0.45, sharex=True, height_ratios=[2.4, 1])
    above, below = axes[:, 0]
    m, theory = table["samples"], table["theory"]
    points: dict[str, Any] = {"fmt": "o", "color": PALETTE[2], "elinewidth": scaled(0.8)}
    above.errorbar(m, table["error"], 2 * table["error_se"], label="measured", **points)
    above.loglog(m, theory, color=GUIDE, lw=scaled(0.8), label=r"no bias: $\propto 1/\sqrt{m}$")
    above.set_ylabel("relative error of the\nmean gradient")
    below.errorbar(m, table["error"] / theory, 2 * table["error_se"] / theory, **points)
    below.axhline(1, color=GUIDE, lw=scaled(0.8), zorder=1)
    below.set(xlabel="sampled gradients $m$", ylabel="measured\n÷ theory")
    figure.align_ylabels()
    shared_legend(figure, side="upper")
    return arrange(figure)
