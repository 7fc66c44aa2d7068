"""The transformer study's figures: against M, over training, and between the pool's tasks.

M is the number of tasks in the training pool. Δ is the mean squared difference from the predictions
of ridge or of dMMSE, the best predictor for the pool. The weight of dMMSE places a model on the
blends of the two: 0 is ridge and 1 is dMMSE.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter

from ridgelab.plots.curves import estimator_names, half_width, representative_sizes, size_label
from ridgelab.plots.in_context import (
    LABELS,
    TITLES,
    draw_against_m,
    draw_curve,
    label_last_row,
    log_axis,
)
from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.styles import label_of, styles_of
from ridgelab.plots.theme import MARKERS, Style, guide, heat_map, panels, scaled


def mse_vs_m(table: pd.DataFrame, threshold: pd.DataFrame) -> Figure:
    """Draw the error and each Δ against M, in a row for each distribution, with the thresholds.

    Without a pool there is no dMMSE, and only one distribution.
    """
    distributions = [name for name in TITLES if name in set(table.distribution)]
    columns = [column for column in LABELS if table[column].notna().any()]
    figure, axes = panels(len(distributions), len(columns), span=2, aspect=0.75, sharex=True)
    for row, distribution in zip(axes, distributions, strict=True):
        for ax, column in zip(row, columns, strict=True):
            draw_against_m(table, ax, distribution, column)
            ax.set_title(TITLES[distribution])
            _mark_thresholds(ax, threshold, name_batches=table.batch_size.nunique() > 1)
    label_last_row(axes)
    shared_legend(figure, columns=5)
    return arrange(figure, least=(4.5, 7))


def _mark_thresholds(ax: Axes, threshold: pd.DataFrame, name_batches: bool) -> None:
    """Draw a vertical line at each threshold of M, in its interval if there are replicates.

    The first line is dotted, the second dashed, and each later line has one more dot.
    """
    for index, row in enumerate(threshold.to_dict("records")):
        if row["definition"] == "batch_size":
            name = f"batches {row['batch_size']} and {row['larger_batch_size']:.0f} cross"
        else:
            name = f"equal Δ, batch {row['batch_size']}" if name_batches else "equal Δ"
        dashes = (0, (6, 2, *(1, 2) * (index - 1))) if index else ":"
        label = rf"{name}: $M \approx {row['threshold']:.0f}$"
        ax.axvline(row["threshold"], label=label, **guide(dashes))
        if row["replicates"] > 1:  # an open interval reaches the edge
            ax.axvspan(*np.clip([row["low"], row["high"]], *ax.get_xlim()), color="0.9", zorder=0)


def training(table: pd.DataFrame) -> Figure:
    """Draw each Δ against the training step: a curve for each M, a row for each batch size."""
    columns = [name for name in ("delta_dmmse", "delta_ridge") if table[name].notna().any()]
    batches = list(_by_batch_size(table))
    aspect = 0.31 * len(columns)
    figure, axes = panels(len(batches), len(columns), span=2, aspect=aspect, sharey=True)
    for row, (batch, rows) in zip(axes, batches, strict=True):
        for ax, column in zip(row, columns, strict=True):
            for curve, style in _by_pool_size(rows):
                spread = curve[f"{column}_replicate_sd"]
                draw_curve(ax, curve.step, curve[column], spread, **style)
            title = f"{LABELS[column]}, on Gaussian tasks{batch}"
            ax.set(xlabel="training step", title=title, xscale=_step_scale(rows.step), yscale="log")
            ax.xaxis.set(major_formatter="{x:,.0f}", minor_formatter="")
        row[0].set_ylabel("Δ")
    log_axis(axes[0, 0])
    label_last_row(axes)
    shared_legend(figure, columns=8)
    return arrange(figure, least=(4.5, 7))


def dmmse_weight(table: pd.DataFrame) -> Figure:
    """Draw dMMSE's weight over M and training step, beside the model's distance from that blend.

    The weight means little where the distance is large.
    """
    batches = list(_by_batch_size(table.dropna(subset="dmmse_weight")))
    figure, axes = panels(len(batches), 2, span=2, aspect=0.7, width_ratios=[1.15, 1])
    for (left, right), (batch, rows) in zip(axes, batches, strict=True):
        _map_weights(left, rows)
        left.set_title(f"weight of dMMSE, on Gaussian tasks{batch}")
        for curve, style in _by_pool_size(rows):
            right.plot(
                curve.dmmse_weight,
                curve.delta_blend,
                markersize=scaled(2),
                linewidth=scaled(0.8),
                **style,
            )
            end = style | {
                "label": None,
                "markersize": scaled(5.5),
                "markeredgecolor": "black",
                "zorder": 3,
            }
            right.plot(curve.dmmse_weight.iloc[-1], curve.delta_blend.iloc[-1], **end)
        for weight in (0, 1):
            right.axvline(weight, **guide())
        right.set(xlabel="weight of dMMSE", ylabel="Δ to the nearest blend", yscale="log")
        log_axis(right)
        right.set_xticks([0, 0.5, 1], ["0 (ridge)", "0.5", "1 (dMMSE)"])
        right.set_title("each model's course, to the large marker")
    label_last_row(axes)
    shared_legend(figure, columns=8)
    return arrange(figure, least=(4.5, 11))


def _map_weights(ax: Axes, rows: pd.DataFrame) -> None:
    """Draw a cell for each M and step. Blue turns to red at ½, where the two Δ are equal."""
    weights = rows.pivot(index="M", columns="step", values="dmmse_weight")
    bar = {"extend": "both", "pad": 0.02, "ticks": [0, 0.5, 1]}
    bar["format"] = FixedFormatter(["ridge", "0.5", "dMMSE"])
    # As vectors, the cells would show seams in some PDF viewers.
    heat_map(ax, weights, cmap="RdBu_r", vmin=0, vmax=1, cbar_kws=bar, rasterized=True)
    steps, sizes = _spaced_indices(len(weights.columns), 6), _spaced_indices(len(weights), 11)
    ax.set_xticks(steps + 0.5, [f"{step:,}" for step in weights.columns[steps]])
    labels = [f"${size_label(size)}$" for size in weights.index[sizes]]
    ax.set_yticks(sizes + 0.5, labels)
    ax.set(xlabel="training step", ylabel="$M$ (tasks in the pool)")


def paths(table: pd.DataFrame) -> Figure:
    """Draw the error on tasks interpolated between two pool tasks, for up to four pool sizes."""
    table = table.assign(estimator=estimator_names(table))
    sizes = sorted(representative_sizes(sorted(table.M.unique())))
    figure, axes = panels(1, len(sizes), span=2, aspect=0.3 * len(sizes), sharey=True)
    styles = styles_of(table.estimator, axes[0, 0])
    for ax, size in zip(axes.flat, sizes, strict=True):
        for name, rows in table[table.M == size].groupby("estimator", sort=False):
            spread = half_width(rows, "se")
            draw_curve(
                ax, rows.alpha, rows.mse_per_dim, spread, label=label_of(name), **styles[name]
            )
        ax.set(title=f"$M = {size_label(size)}$", xlabel="position $α$", xticks=[0, 0.5, 1])
    axes[0, 0].set(ylabel=LABELS["mse_per_dim"], ylim=(0, None))
    shared_legend(figure, columns=4)
    return arrange(figure, least=(4.5, 7))


def _by_batch_size(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield an ending for a title, and the rows on `gaussian`, for each batch size."""
    for size, rows in table[table.distribution == "gaussian"].groupby("batch_size"):
        yield f", batch {size}" if table.batch_size.nunique() > 1 else "", rows


def _by_pool_size(rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, Style]]:
    """Yield the rows and the line style of each M. M = ∞ comes last, in black."""
    colours = [*sns.color_palette("viridis", rows.M[np.isfinite(rows.M)].nunique()), "black"]
    for index, size in enumerate(sorted(rows.M.unique())):
        style = {"color": colours[index], "marker": MARKERS[index % len(MARKERS)]}
        yield rows[size == rows.M], style | {"label": f"$M = {size_label(size)}$"}


def _step_scale(steps: pd.Series) -> str:
    """Return `linear` if the gaps between steps differ only by rounding, and otherwise `log`."""
    gaps = np.diff(np.unique(steps), prepend=0)
    return "log" if gaps.max() - gaps.min() > 1 else "linear"


def _spaced_indices(count: int, most: int) -> np.ndarray:
    """Return up to `most` evenly spaced indices below `count`, including the last."""
    return np.arange(count - 1, -1, -math.ceil(count / most))
