"""The figures of the polynomial study."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.theme import GUIDE, MARKERS, PALETTE, Style, panels, scaled

_ERRORS: dict[str, Style] = {
    "test_mse": {"label": "test MSE", "color": "black", "marker": "o", "zorder": 3},
    "training_mse": {"label": "training MSE", "color": PALETTE[0], "marker": "s"},
    "bias2": {"label": "bias²", "color": PALETTE[1], "linestyle": "--"},
    "variance": {"label": "variance", "color": PALETTE[2], "linestyle": "-."},
    "noise": {"label": "noise", "color": GUIDE, "linestyle": ":"},
}
_METHODS = {"inverse": "textbook inverse", "cholesky": "Cholesky", "qr": "QR"}
_SURFACES = {"function": "True quadratic", "linear": "Linear fit", "quadratic": "Quadratic fit"}


def plot_curves(curves: pd.DataFrame) -> Figure:
    """Draw the fit of each degree in a panel, with the sample and the true function."""
    sample, function = (curves[curves["series"] == name] for name in ("sample", "function"))
    fits = list(curves.groupby("degree"))
    columns = min(len(fits), 4)
    figure, axes = panels(
        math.ceil(len(fits) / columns), columns, span=min(columns, 2), aspect=0.85, sharey=True
    )
    for ax, (degree, fit) in zip(axes.flat, fits, strict=False):
        size = scaled(3 if len(sample) <= 200 else 1)
        ax.plot("x", "y", "o", data=sample, color=PALETTE[0], markersize=size, label="sample")
        ax.plot("x", "y", "--", data=function, color=GUIDE, label="true function")
        ax.plot("x", "y", "-", data=fit, color=PALETTE[1], label="fit")
        ax.set(title=f"Degree {degree:.0f}", xlabel="$x$")
    for ax in axes.flat[len(fits) :]:
        ax.remove()
    for ax in axes[:, 0]:
        ax.set_ylabel("$y$")
    # The limits follow the data, so that one wild fit does not flatten the other curves.
    known = pd.concat([sample["y"], function["y"]])
    margin = 0.25 * (known.max() - known.min()) or 1
    axes[0, 0].set_ylim(known.min() - margin, known.max() + margin)
    shared_legend(figure, side="upper")
    return arrange(figure)


def plot_degree(errors: pd.DataFrame) -> Figure:
    """Draw the errors against the degree, in a column for each penalty.

    The bars below show how often cross-validation picks each degree.
    """
    groups = list(errors.groupby("penalty"))
    figure, axes = panels(
        2,
        len(groups),
        span=min(len(groups), 2),
        aspect=0.48 if len(groups) < 3 else 0.75,
        sharex=True,
        sharey="row",
        height_ratios=[3.5, 1],
    )
    for (top, bottom), (penalty, rows) in zip(axes.T, groups, strict=True):
        for column, style in _ERRORS.items():
            top.plot(rows["degree"], rows[column], **style)
        top.set_title(
            f"Penalty $\\lambda$ = {rows['penalty'].max():g}" if penalty else "No penalty"
        )
        bottom.bar(rows["degree"], rows["chosen_share"], color=PALETTE[3])
        bottom.set_xlabel("degree")
        bottom.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5]))
    if errors["test_mse"].min() > 0:  # bias² falls without limit, and would squash the rest
        axes[0, 0].set_yscale("log")
        axes[0, 0].set_ylim(errors["test_mse"].min() / 100, errors["test_mse"].max() * 1.5)
    axes[0, 0].set_ylabel("mean squared error")
    axes[1, 0].set_ylabel("chosen by\nvalidation")
    axes[1, 0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.align_ylabels(axes[:, 0])
    shared_legend(figure, side="upper")
    return arrange(figure)


def plot_surfaces(surfaces: pd.DataFrame, coefficients: pd.DataFrame) -> Figure:
    """Draw contours of the quadratic and its two fits, and the coefficients with intervals."""
    figure, (axes,) = panels(1, 4, span=2, aspect=1.15)
    sample = surfaces[surfaces["series"] == "sample"]
    heights = surfaces["y"][surfaces["series"] != "sample"]
    levels = MaxNLocator(12).tick_values(heights.min(), heights.max())
    for ax, (series, title) in zip(axes, _SURFACES.items(), strict=False):
        grid = surfaces[surfaces["series"] == series].pivot(index="x2", columns="x1", values="y")
        filled = ax.contourf(grid.columns, grid.index, grid, levels)
        ax.contour(filled, colors="white", linewidths=scaled(0.3), linestyles="solid")
        if series == "function":
            shown = sample.head(500)
            ax.scatter(
                shown["x1"],
                shown["x2"],
                s=scaled(2.25) ** 2,
                c="white",
                edgecolors="black",
                linewidths=scaled(0.3),
            )
        ax.set(title=title, xlabel="$x_1$", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        ax.tick_params(labelleft=ax is axes[0])
    axes[0].set_ylabel("$x_2$")
    figure.colorbar(filled, ax=axes[:3], pad=0.02, aspect=18).ax.set_title("$y$")

    ax, positions = axes[3], range(len(coefficients))
    ax.hlines(positions, coefficients["low"], coefficients["high"], color=PALETTE[0])
    ax.plot(coefficients["estimate"], positions, "o", color=PALETTE[0], label="fit")
    ax.plot(
        coefficients["true"],
        positions,
        "|",
        color=PALETTE[1],
        markersize=scaled(8),
        mew=scaled(1),
        label="true",
    )
    terms = [f"${term.replace('x', 'x_').replace('*', '')}$" for term in coefficients["term"]]
    ax.set_yticks(positions, terms)
    ax.set(title="Coefficients", xlabel="value", ylim=(len(positions) - 0.5, -1.4))
    ax.legend(ncols=2, loc="upper center", handlelength=0.8, handletextpad=0.4, borderaxespad=0)
    return arrange(figure)


def plot_digits(digits: pd.DataFrame) -> Figure:
    """Draw how many digits each method gets right, against the degree."""
    figure, ((ax,),) = panels(aspect=0.77)
    for (method, rows), marker in zip(digits.groupby("method", sort=False), MARKERS, strict=False):
        label = _METHODS.get(str(method), method)
        ax.plot(rows["degree"], rows["digits"], marker=marker, label=label, clip_on=False)
    ax.set(xlabel="degree", ylabel="correct digits", ylim=(0, 16.5), yticks=range(0, 17, 4))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5]))
    shared_legend(figure, columns=2, side="upper")
    return arrange(figure)
