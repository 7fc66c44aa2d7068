"""Which family of solvers is fastest, over n and d."""

from typing import Any

import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.solvers_style import NAMES, styles
from ridgelab.plots.theme import em, panels, plain, scaled
from ridgelab.solvers.families import FAMILIES, family_of

TINT = 0.55  # the strength of a family's colour: pale enough to print black text on
YELLOW = "#F0E442"  # tinted, the colours of qr and svd would pass for those of gd and cholesky
TITLES = {"normal": "normal equations", "orthogonal": "orthogonal factorisations", **NAMES}


def fastest(winners: pd.DataFrame, race: pd.DataFrame) -> Figure:
    """A map for each condition number and accuracy.

    A cell has a stripe for each family that leads it, and names its winner or says "tie".
    """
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
    keys = _keys(list(race["solver"].unique()))
    texts = []
    cell: Any
    for cell in winners.itertuples():
        ax = axes[condition_numbers.index(cell.condition_number), accuracies.index(cell.accuracy)]
        x, y = ds.index(cell.d), ns.index(cell.n)
        _fill(ax, x, y, [keys[name].get_facecolor() for name in cell.leading_families.split("+")])
        text = f"{'tie' if cell.tie else plain(cell.solver)}\n{_duration_label(cell.seconds)}"
        text += "*" if cell.walkover else ""
        size = rcParams["xtick.labelsize"]
        texts.append(ax.text(x, y, text, ha="center", va="center", size=size, c="black"))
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
    note = f"tie: several solvers within {winners['tie_factor'].iloc[0] - 1:.0%} of the least time"
    note += "; *part of a leading family did not run" if winners["walkover"].any() else ""
    figure.suptitle(note, size=rcParams["legend.fontsize"])
    shared_legend(figure, keys.values())
    widest = max(text.get_window_extent().width for text in texts) / em(figure)
    return arrange(figure, least=((widest + 0.4) * len(ds), 2.4 * len(ns)))


def _keys(solvers: list[str]) -> dict[str, Patch]:
    """Each family's entry in the legend, in the colour of its foremost solver."""
    style, keys = styles(solvers), {}
    for family in dict.fromkeys(map(family_of, solvers)):
        foremost = next(name for name in style if family_of(name) == family)
        colour = YELLOW if family == "orthogonal" else style[foremost]["color"]
        red, green, blue = (1 - TINT * (1 - value) for value in to_rgb(colour))
        label = TITLES.get(family, plain(family))
        if family in FAMILIES:
            label += f": {', '.join(name for name in solvers if name in FAMILIES[family])}"
        keys[family] = Patch(facecolor=(red, green, blue), label=label)
    return keys


def _fill(ax: Axes, x: int, y: int, colours: list[Any]) -> None:
    width = 1 / len(colours)
    for i, colour in enumerate(colours):
        ax.add_patch(Rectangle((x - 0.5 + i * width, y - 0.5), width, 1, fc=colour, lw=0))
    ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, lw=scaled(1.2), zorder=2))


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
