"""Plot the fit of a user's table: the curve and its band, the residuals, and the chosen degree."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ridgelab.plots.layout import arrange
from ridgelab.plots.theme import GUIDE, PALETTE, Style, most_across, panels, plain, scaled

_MANY_POINTS = 2000  # more points than this are drawn small, and as pixels in a PDF
_PANEL_WIDTH = 18  # the least for a panel and its labels, in font sizes
# A tint of the curve's colour. It is opaque, so that overlapping bars do not darken.
_INTERVAL: Style = {"color": "#F5D7BF", "zorder": 0}


def plot_table(fitted: pd.DataFrame, degrees: pd.DataFrame | None = None) -> Figure:
    """Draw the rows of `user_table.fit.fitted_rows`, and those of `degree_rows` if given.

    The axes show the user's own names, without the prefix that keeps them apart from ours.
    """
    prefix = re.compile(f"^(feature_|target_)+(?=({'|'.join(fitted.columns[-6:])})$)")
    *features, target = (plain(prefix.sub("", name)) for name in fitted.columns[:-6])
    # The last seven columns are the target, fitted, residual, low, high, no_interval and line.
    numbers = fitted.iloc[:, :-2].to_numpy(float)
    has_target = ~np.isnan(numbers[:, -5])
    # Rows without an observed value are points on the fitted curve.
    data, curve = numbers[has_target], numbers[~has_target]
    observed, predicted, residual, low, high = data[:, -5:].T
    horizontal = data[:, 0] if len(features) == 1 else predicted
    many = len(data) > _MANY_POINTS
    dots = {"color": PALETTE[0], "marker": "o", "linestyle": "", "markeredgewidth": 0}
    style: Style = {**dots, "alpha": 0.6, "rasterized": many}
    style["markersize"] = scaled(1 if many else 2.5)

    figure, axes = _panels(validated=degrees is not None)
    axes[0].plot(horizontal, observed, **style)
    if len(features) == 1:
        axes[0].plot(curve[:, 0], curve[:, -4], color=PALETTE[1])
    else:
        ends = [predicted.min(), predicted.max()]
        axes[0].plot(ends, ends, color=PALETTE[1])
    title = "Fit, with 95% prediction interval"
    if len(curve) and not np.isnan(curve[:, -2:]).any():
        axes[0].fill_between(curve[:, 0], *curve[:, -2:].T, linewidth=0, **_INTERVAL)
    elif not np.isnan(low).all():
        # Rows that are neighbours on this axis can differ in width, so each gets a bar of its own.
        shown = np.argsort(horizontal)[:: 1 + len(data) // _MANY_POINTS]
        axes[0].vlines(horizontal[shown], low[shown], high[shown], lw=scaled(4), **_INTERVAL)
    else:
        title = f"Fit (no interval: {fitted.iloc[0, -2]})"
    axes[0].set(title=title, ylabel=target)
    axes[1].plot(horizontal, residual, **style)
    axes[1].axhline(0, color=PALETTE[1])
    axes[1].set(title="Residuals", ylabel="observed − fitted")
    for ax in axes[:2]:
        _label_horizontal(ax, features[0] if len(features) == 1 else f"fitted {target}")
    if degrees is not None:
        _plot_validation(axes[2], degrees)
    return arrange(figure, least=(8, 9))


def _panels(validated: bool) -> tuple[Figure, list[Axes]]:
    """Make the axes. Cross-validation is a third panel, in its own row if the font is large."""
    if not validated:
        figure, _ = panels(1, 2, span=2, aspect=0.8)
    elif most_across(_PANEL_WIDTH) >= 3:
        figure, _ = panels(1, 3, span=2, aspect=1)
    else:
        figure, grid = panels(2, 2, span=2, aspect=0.7)
        figure.add_subplot(grid[0, 0].get_gridspec()[1, :])
        for ax in grid[1]:
            ax.remove()
    return figure, figure.axes


def _label_horizontal(ax: Axes, label: str) -> None:
    """Label the x axis and set its ticks, leaving room for an offset below the numbers."""
    ax.set_xlabel(label)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    formatter = ax.xaxis.get_major_formatter()
    formatter.set_locs(list(ax.get_xticks()))
    if formatter.get_offset():  # such as 1e7, which takes the line below the numbers
        ax.xaxis.labelpad += scaled(8)


def _plot_validation(ax: Axes, degrees: pd.DataFrame) -> None:
    degree, mse, se = degrees["degree"], degrees["validation_mse"], degrees["validation_mse_se"]
    ax.plot(degree, mse, "o-", color=PALETTE[1], label="validation ± SE")
    ax.fill_between(degree, mse - se, mse + se, color=PALETTE[1], alpha=0.2, linewidth=0)
    ax.plot(degree, degrees["training_mse"], "s--", color=PALETTE[0], label="training")
    chosen = degree[degrees["chosen"]].iloc[0]
    ax.axvline(chosen, color=GUIDE, linestyle=":", linewidth=scaled(0.8), label=f"chosen: {chosen}")
    if mse.max() > 20 * mse.min() > 0:
        ax.set_yscale("log")
        ax.set_ylim(bottom=max(degrees["training_mse"].min(), mse.min() / 100) / 2)
    ax.set(title="Cross-validation", xlabel="degree", ylabel="MSE")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.legend()
