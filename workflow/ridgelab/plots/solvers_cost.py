"""The three laws of cost: time, and the rate of work, against n, d and k."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ridgelab.plots.layout import arrange
from ridgelab.plots.solvers_calls import AXES, calls, draw_times, name_of_machine, show_two_powers
from ridgelab.plots.theme import MARKERS, PALETTE, panels

LAWS = {
    "cholesky": "Normal equations\n$O(nd^2 + d^3)$",
    "gd": "Gradient descent\n$O(knd)$",
    "sgd": "SGD\n$O(kd)$",
}
STAGES = {"gram": "build $A$", "factor": "factor $A$", "total": "whole call"}


def cost(timings: pd.DataFrame, exponents: pd.DataFrame) -> Figure:
    """A column for each law, with a curve for each size that grows while the others are fixed."""
    laws = [solver for solver in LAWS if (timings["solver"] == solver).any()]
    if not laws:
        return calls(timings)
    figure, axes = panels(
        2,
        len(laws),
        span=max(1, 2 * len(laws) / 3),
        aspect=0.68,
        sharex="col",
        sharey="row",
        height_ratios=[2, 1],
    )
    fits = exponents.set_index(["solver", "stage", "variable"]).to_dict("index")
    for solver, (above, below) in zip(laws, axes.T, strict=True):
        rows = timings[timings["solver"] == solver]
        stages = rows[rows["stage"] != "total"]
        above.set_title(LAWS[solver])
        _law(above, below, rows if stages.empty else stages, fits)
    for ax in axes.flat:
        show_two_powers(ax)
        ax.minorticks_off()  # over so many decades they blur, and double the time to draw
    axes[0, 0].set_ylabel("seconds")
    axes[1, 0].set_ylabel("operations\na second")
    figure.align_ylabels()
    figure.supxlabel(name_of_machine(timings), fontsize="small")
    return arrange(figure)


def _law(above: Axes, below: Axes, rows: pd.DataFrame, fits: Any) -> None:
    handles = []
    for key, curve in rows.groupby(["solver", "stage", "variable"], sort=False):
        stage, variable = curve["stage"].iloc[0], curve["variable"].iloc[0]
        place = 3 if stage == "factor" else "ndk".index(variable)
        look: dict[str, Any] = {"color": PALETTE[place], "marker": MARKERS[place]}
        draw_times(above, curve, look)
        rates = {name: curve["operations"] / curve[name] for name in ("seconds", "q1", "q3")}
        draw_times(below, curve.assign(**rates), look)
        power = "no fit" if pd.isna(fits[key]["measured"]) else f"{fits[key]['measured']:z.2f}"
        name = f"{STAGES[stage]}, ${variable}$" if stage in STAGES else AXES[variable]
        handles.append(Line2D([], [], label=f"{name}: {power.replace('-', '−')}", **look))
    *others, last = (f"${name}$" for name in "ndk" if (rows["variable"] == name).any())
    below.set_xlabel(" or ".join(filter(None, [", ".join(others), last])))
    below.legend(handles=handles, title="measured power", loc="center", handlelength=1.5)
