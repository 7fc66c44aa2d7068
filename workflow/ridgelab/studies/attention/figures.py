"""The figure of the study of linear attention.

D is the dimension and M the number of tasks in the pool. The theory holds as D → ∞ at fixed ratios:
α = examples / D, κ = M / D and τ = training prompts / D². ρ is the noise variance / D.
"""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter

from ridgelab.plots.layout import arrange
from ridgelab.plots.theme import GUIDE, MARKERS, PALETTE, Style, guide, panels, scaled

_DISTRIBUTIONS: dict[str, Style] = {
    "gaussian": {"color": PALETTE[1], "marker": MARKERS[1], "label": "Gaussian tasks"},
    "pool": {"color": PALETTE[0], "marker": MARKERS[0], "label": "pool tasks"},
}
_LEGEND: Style = {"handlelength": 1.6, "borderaxespad": 0.2}
_LARGE_D = r"$D \to ∞$"


def overview(
    risk: pd.DataFrame, gap: pd.DataFrame, descent: pd.DataFrame, theory: pd.DataFrame
) -> Figure:
    """Draw the three panels, from the tables of these names in `results/attention`."""
    figure, axes = panels(1, 3, span=2, aspect=1.1)
    _against_pool_size(axes[0, 0], risk)
    _gap(axes[0, 1], gap, theory[theory.curve == "gap"])
    _descent(axes[0, 2], descent, theory[theory.curve == "descent"])
    return arrange(figure, least=(4.5, 9))


def _against_pool_size(ax: Axes, risk: pd.DataFrame) -> None:
    """Draw the exact error against M, beside ridge's and beside its limit at M = ∞."""
    first = risk.iloc[0]
    ridge: Style = {"linestyle": "--", "linewidth": scaled(0.8)}
    for name, style in _DISTRIBUTIONS.items():
        rows = risk[risk.distribution == name]
        ax.plot(rows.M, rows.mse_per_dim, markersize=scaled(2.5), **style)
        ax.plot(rows.M, rows.ridge, color=style["color"], marker="_" * (len(rows) == 1), **ridge)
    ax.axhline(first.limit, label="$M = ∞$", zorder=1, **guide())
    handles = ax.get_legend_handles_labels()[0]
    if risk.ridge.notna().any():
        handles.append(Line2D([], [], color=GUIDE, label="ridge", **ridge))
    ax.legend(handles=handles, loc="upper right", **_LEGEND)
    ax.set_xscale("log", base=2)
    powers = MaxNLocator(5, integer=True).tick_values(0, max(1, np.log2(risk.M.max())))
    ax.xaxis.set_major_locator(FixedLocator([2**power for power in powers]))
    ax.set_ylim(0, max(ax.get_ylim()[1], 1.7 * first.limit))  # with room for the legend
    ax.set(xlabel="tasks, $M$", ylabel="MSE / $D$")
    setting = rf"$D = {first.dim}$, $K \leq {first.points}$, $σ^2 = {first.noise_variance:g}$"
    ax.set_title(f"(a) Exact risk\n{setting}", loc="left")


def _gap(ax: Axes, gap: pd.DataFrame, theory: pd.DataFrame) -> None:
    """Draw the gap between the errors on Gaussian and pool tasks against κ, with its limits."""
    colors = sns.color_palette("viridis", as_cmap=True)(np.linspace(0.8, 0.15, gap.dim.nunique()))
    handles = []
    for index, (dim, rows) in enumerate(gap.groupby("dim")):
        style = {
            "color": colors[index],
            "marker": MARKERS[index % len(MARKERS)],
            "markersize": scaled(2.5),
        }
        _with_intervals(ax, rows.kappa, rows.gap, rows.se, style)
        handles.append(Line2D([], [], linestyle="", label=f"$D = {dim}$", **style))
    handles += ax.plot(
        theory.kappa, theory.gap, color="black", linewidth=scaled(0.9), label=_LARGE_D
    )
    handles += ax.plot(
        [0, 1, theory.kappa.max()], [1, 0, 0], label=r"$D, α \to ∞$", zorder=1, **guide()
    )
    ax.legend(handles=handles, loc="upper right", **_LEGEND)
    ax.set_xlim(left=0)
    ax.set(xlabel="tasks, $κ = M / D$", ylabel="gap in MSE / $D$")
    first = theory.iloc[0]
    ax.set_title(f"(b) Task diversity\n$α = {first.alpha:g}$, $ρ = {first.rho:g}$", loc="left")


def _descent(ax: Axes, descent: pd.DataFrame, theory: pd.DataFrame) -> None:
    """Draw the error of fitted models against τ, over the theory's double descent."""
    first = descent.iloc[0]
    # The theory's curve is unbounded at τ = 1, and leaves through the top of the panel.
    top = 1.5 * max(descent["median"].max(), 1 + first.rho)
    for name, style in _DISTRIBUTIONS.items():
        rows = descent[descent.distribution == name]
        ax.plot(
            theory.tau,
            theory[name].clip(upper=10 * top),
            color=style["color"],
            linewidth=scaled(0.9),
        )
        _with_intervals(
            ax, rows.tau, rows.mse_per_dim, rows.se, style | {"markersize": scaled(2.5)}
        )
    ax.axvline(1, zorder=1, **guide())
    fitted = Line2D([], [], color=GUIDE, linestyle="", marker="o", label=f"$D = {first.dim}$")
    limit = Line2D([], [], color=GUIDE, linewidth=scaled(0.9), label=_LARGE_D)
    ax.legend(handles=[fitted, limit], loc="upper left", **_LEGEND)
    ax.set(xscale="log", ylim=(0, top), xlabel="training prompts / $D^2$, $τ$", ylabel="MSE / $D$")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ratios = f"$α = {first.alpha:.3g}$, $κ = {first.kappa:.3g}$, $ρ = {first.rho:g}$"
    ax.set_title(f"(c) Double descent\n{ratios}", loc="left")


def _with_intervals(ax: Axes, x: pd.Series, y: pd.Series, se: pd.Series, style: Style) -> None:
    """Draw points with their 95% intervals."""
    ax.errorbar(x, y, 1.96 * se, linestyle="", elinewidth=scaled(0.7), zorder=3, **style)
