"""Which solver is fastest, over n and d."""

from typing import Any

import pandas as pd
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ridgelab.plots.solvers_style import styles
from ridgelab.plots.theme import panels

TINT = 0.55  # the opacity of a solver's colour: pale enough to print black text on


def fastest(winners: pd.DataFrame, race: pd.DataFrame) -> Figure:
    """A map for each condition number and accuracy. Every cell names its winner."""
    condition_numbers, accuracies = (
        list(race[name].unique()) for name in ("condition_number", "accuracy")
    )
    ns, ds = (sorted(race[name].unique()) for name in "nd")
    width = max(1, (len(ds) + 1) / 6)  # of a panel, in columns of the page
    aspect = (0.4 + 0.08 * (len(ns) - 1)) / width
    figure, axes = panels(
        len(condition_numbers),
        len(accuracies),
        span=width * len(accuracies),
        aspect=aspect,
        sharey=True,
    )
    style = styles(race["solver"])
    cell: Any
    for cell in winners.itertuples():
        ax = axes[condition_numbers.index(cell.condition_number), accuracies.index(cell.accuracy)]
        x, y = ds.index(cell.d), ns.index(cell.n)
        tint = (style[cell.solver]["color"], TINT)
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=tint, ec="white"))
        text = f"{cell.solver}{'' if cell.clear else '*'}\n{_duration_label(cell.seconds)}"
        ax.text(x, y, text, ha="center", va="center", size=rcParams["xtick.labelsize"], c="black")
    for condition_number, row in zip(condition_numbers, axes, strict=True):
        row[0].set_ylabel("rows $n$")
        for accuracy, ax in zip(accuracies, row, strict=True):
            ax.set_title(
                f"condition number {condition_number:g}, error {_accuracy_label(accuracy)}"
            )
            ax.set_xticks(range(len(ds)), [f"{d:,}" for d in ds])
            ax.set_yticks(range(len(ns)), [f"{n:,}" for n in ns])
            ax.set(xlim=(-0.5, len(ds) - 0.5), ylim=(-0.5, len(ns) - 0.5))
            ax.tick_params(length=0)
            ax.spines[:].set_visible(False)
    for ax in axes[-1]:
        ax.set_xlabel("columns $d$")
    return figure


def _duration_label(seconds: float) -> str:
    rounded = float(f"{seconds:.2g}")
    scale, unit = (1, "s") if rounded >= 1 else (1e3, "ms") if rounded >= 1e-3 else (1e6, "µs")
    return f"{rounded * scale:g} {unit}"


def _accuracy_label(value: float) -> str:
    if value >= 1e-3:
        return f"{value:g}"
    digits, power = f"{value:.2e}".split("e")
    factor = "" if float(digits) == 1 else rf"{float(digits):g} \times "
    return f"${factor}10^{{{int(power)}}}$"
