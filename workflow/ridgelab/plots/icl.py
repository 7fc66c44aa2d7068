"""MSE against K and against M."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgelab.plots.labels import label_of
from ridgelab.plots.theme import GUIDE, MARKERS, PALETTE, panels

_SETTING = ["dim", "points", "noise_variance"]
TITLES = {"pool": "tasks from the pool", "gaussian": "Gaussian tasks"}
LABELS = {"mse_per_dim": "MSE / $D$", "delta_ridge": "Δ to ridge", "delta_dmmse": "Δ to dMMSE"}


def plot_mse_vs_k(
    result: Any,
    ax: Axes | None = None,
    *,
    distribution: str = "gaussian",
    pool_sizes: Sequence[int] | None = None,
) -> Axes:
    """Draw an evaluation, a list of them, or one setting's rows of `mse_vs_k.csv`, and return `ax`.

    dMMSE gets a curve for each of `pool_sizes` (by default up to four, spread over the table's).
    Other estimators are shown at the largest of them, and ridge where it has the most prompts.
    """
    rows, ax = _panel_rows(result, "by_k", distribution), ax or _current_axes()
    dim, points, variance = (rows[column].iloc[0] for column in _SETTING)
    available = sorted(rows.M.dropna().unique())
    sizes = sorted(representative_sizes(available) if pool_sizes is None else pool_sizes)
    if not set(sizes) <= set(available) or (available and not sizes):
        raise ValueError(f"pool_sizes must be some of {[int(size) for size in available]}")
    styles = styles_of(rows.estimator)
    exact = rows.dropna(subset="exact").drop_duplicates("K")
    if len(exact):
        ax.plot(exact.K, exact.exact, color="black", linewidth=0.8, label="ridge, exact", zorder=3)
    for name, part in rows.groupby("estimator", sort=False):
        label, style = label_of(name), styles[name]
        if name == "dmmse":
            shades = sns.color_palette("blend:#F4A582,#D55E00,#5C1A00", len(sizes))
            for index, size in enumerate(sizes):
                style = {"color": shades[index], "marker": MARKERS[1 + index % 6]}
                _curve(ax, part[part.M == size], label, style, size)
        elif name == "ridge":
            part = part[part.prompts == part.prompts.max()]
            part = (
                part[part.M == part.M.max()] if sizes else part
            )  # the largest pool is the most typical
            _curve(ax, part, label, {**style, "linestyle": "none" if len(exact) else "-"}, zorder=4)
        elif part.M.nunique() > 1:
            size = max(set(part.M) & set(sizes), default=part.M.max())
            _curve(ax, part[part.M == size], label, style, size)
        else:
            _curve(ax, part, label, style)

    ax.axhline(variance, color=GUIDE, linestyle="--", linewidth=0.7, label="noise floor $σ^2$")
    if dim < points:
        ax.axvline(dim + 1, color=GUIDE, linestyle=":", linewidth=0.7, label="$K - 1 = D$")
    if variance > 0:
        _log_axis(ax)
    ax.xaxis.set_major_locator(
        ticker.MaxNLocator(8, integer=True, steps=[1, 2, 4, 5, 10], min_n_ticks=1)
    )
    ax.set(xlabel="$K$ (examples, with the query)", ylabel="MSE")
    ax.legend()
    return ax


def plot_mse_vs_m(
    result: Any,
    ax: Axes | None = None,
    *,
    distribution: str = "gaussian",
    column: str = "mse_per_dim",
) -> Axes:
    """Draw an evaluation, a list of them, or one setting's rows of `mse_vs_m.csv`; return `ax`.

    `column` may also be `delta_ridge` or `delta_dmmse`. Bands are ± one deviation between pools.
    """
    if column not in LABELS:
        raise ValueError(f"column must be one of {', '.join(LABELS)}, got {column!r}")
    rows, ax = _panel_rows(result, "summary", distribution), ax or _current_axes()
    styles = styles_of(rows.estimator)
    for name, part in rows.sort_values("M", kind="stable").groupby("estimator", sort=False):
        label, style = label_of(name), styles[name]
        if column == f"delta_{name}":
            continue
        if np.isinf(part[column]).all():
            ax.plot([], [], linestyle="none", label=f"{label}: infinite")
        elif part.M.isna().all():  # scored without a pool
            ax.axhline(part[column].iloc[0], color=style["color"], label=label)
        else:
            ax.plot(part.M, part[column], label=label, markersize=2.5, **style)
            spread = part["pool_sd" if column == "mse_per_dim" else f"{column}_pool_sd"]
            _band(ax, part.M, part[column], spread, style["color"])
    _pool_axis(ax, sorted(rows.M.dropna()))
    ax.set_ylim(0, 1.05 * ax.dataLim.y1 if ax.dataLim.y1 > 0 else 1)
    ax.set(xlabel="$M$ (tasks in the pool)", ylabel=LABELS[column])
    ax.legend()
    return ax


def mse_vs_k(table: pd.DataFrame, pool_sizes: Sequence[int] | None) -> Figure:
    def draw(rows: pd.DataFrame, axes: Any) -> None:
        for ax, distribution in zip(axes[:, 0], ("gaussian", "pool"), strict=True):
            plot_mse_vs_k(rows, ax, distribution=distribution, pool_sizes=pool_sizes)
            ax.set_title(TITLES[distribution])

    return _for_each_setting(table, draw, columns=1)


def mse_vs_m(table: pd.DataFrame) -> Figure:
    def draw(rows: pd.DataFrame, axes: Any) -> None:
        delta = "delta_dmmse" if set(rows.estimator) == {"ridge"} else "delta_ridge"
        draw_against_m(rows, axes, ["mse_per_dim", delta])

    return _for_each_setting(table, draw, columns=2)


def draw_against_m(rows: pd.DataFrame, axes: Any, columns: Sequence[str]) -> None:
    """A row of `axes` for each of `columns`, with the pool's tasks on the left."""
    for pair, column in zip(axes, columns, strict=True):
        for ax, distribution in zip(pair, TITLES, strict=True):
            plot_mse_vs_m(rows, ax, distribution=distribution, column=column)
            ax.set_title(TITLES[distribution] if column == columns[0] else "")
        pair[1].set_ylabel("")


def share_legend(figure: Any, axes: Any, columns: int) -> None:
    """One legend under all of `axes`, and x labels on their last row alone."""
    entries: dict[str, Any] = {}
    for ax in axes.flat:
        handles, labels = ax.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
        if legend := ax.get_legend():
            legend.remove()
    for ax in axes[:-1].flat:
        ax.set_xlabel("")
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def styles_of(estimators: Iterable[str]) -> dict[Any, dict[str, Any]]:
    """The baselines keep their colours and markers in every figure."""
    names = dict.fromkeys(["ridge", "dmmse", *estimators])
    return {
        name: {"color": PALETTE[i % len(PALETTE)], "marker": MARKERS[i % (len(MARKERS) - 1)]}
        for i, name in enumerate(names)
    }


def _for_each_setting(
    table: pd.DataFrame, draw: Callable[[pd.DataFrame, Any], None], columns: int
) -> Figure:
    settings = list(table.groupby(_SETTING, sort=False))
    across = min(2, len(settings))
    down = math.ceil(len(settings) / across)
    figure, blank = panels(down, across, span=across, aspect=1.15)
    for ax in blank.flat:
        ax.remove()
    places = figure.subfigures(down, across, squeeze=False).flat
    for place, ((dim, points, variance), rows) in zip(places, settings, strict=False):
        axes = place.subplots(2, columns, squeeze=False, sharex=True)
        draw(rows, axes)
        place.suptitle(rf"$D = {dim}$, $K \leq {points}$, $σ^2 = {variance:g}$")
        share_legend(place, axes, columns=2)
    return figure


def _panel_rows(result: Any, kind: str, distribution: str) -> pd.DataFrame:
    """The rows of one distribution. Several evaluations repeat their baselines, which show once."""
    results = result if isinstance(result, list | tuple) else [result]
    tables = [getattr(each, kind, each) for each in results]
    value, order = ("mse", ["K"]) if kind == "by_k" else ("mse_per_dim", [])
    if not tables or any(value not in getattr(table, "columns", ()) for table in tables):
        raise ValueError(f"result must be an evaluation, or a table like its {kind}")
    keys = [*_SETTING, "M", "distribution", "estimator", *order]
    table = pd.concat(tables).drop_duplicates([*keys, value])
    if names := set(table.estimator[table.duplicated(keys)]) - {"ridge", "dmmse"}:
        raise ValueError(f"two results at one M are named {min(names)}: give each its own name")
    table = table.drop_duplicates(keys)
    if len(table[_SETTING].drop_duplicates()) != 1:
        raise ValueError("the table must hold one setting of dim, points and noise_variance")
    if distribution not in set(table.distribution):
        raise ValueError(f"the table has no rows for the distribution {distribution!r}")
    return table[table.distribution == distribution].reset_index(drop=True)


def _curve(
    ax: Axes,
    rows: pd.DataFrame,
    name: str,
    style: dict[str, Any],
    size: float | None = None,
    zorder: int = 2,
) -> None:
    label = name if size is None else f"{name}, $M = {size_label(size)}$"
    every = math.ceil(len(rows) / 24) or 1
    finite = rows.mse.where(np.isfinite(rows.mse))
    ax.plot(rows.K, finite, label=label, markevery=every, markersize=2.5, zorder=zorder, **style)
    _band(ax, rows.K, finite, 1.96 * rows.se, style["color"])
    # Where the mean is infinite, the median still shows the peak.
    if finite.isna().any():
        label = f"{name}, median"
        ax.plot(rows.K, rows["median"], color=style["color"], linestyle="-.", label=label)


def _band(ax: Axes, x: pd.Series, centre: pd.Series, half_width: pd.Series, color: Any) -> None:
    ax.fill_between(
        x, centre - half_width, centre + half_width, color=color, alpha=0.25, linewidth=0
    )


def _pool_axis(ax: Axes, sizes: Sequence[float]) -> None:
    """A log₂ axis for M, with ticks at up to five powers of two, or else at its two ends."""
    ax.set_xscale("log", base=2)
    ticks = [*sizes[:1], *sizes[-1:]]
    if sizes:
        low, high = math.ceil(math.log2(sizes[0])), math.floor(math.log2(sizes[-1]))
        margin = 1.05 * (sizes[-1] / sizes[0]) ** 0.05
        ax.set_xlim(sizes[0] / margin, sizes[-1] * margin)
        if high > low:
            ax.set_xticks([2**k for k in range(low, high + 1, math.ceil((high - low) / 4))])
            return
    ax.set_xticks(ticks, [f"{size:,.0f}" for size in ticks])


def _log_axis(ax: Axes) -> None:
    ax.set_yscale("log")
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if high < 1e3 * low else (1,)))
    ax.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    ax.yaxis.set_minor_formatter(ticker.NullFormatter())


def representative_sizes(sizes: Sequence[int]) -> set[int]:
    """Up to four of the ascending `sizes`: the largest, and others spread out below it."""
    return {sizes[round(share * (len(sizes) - 1))] for share in (0.1, 0.25, 0.6, 1) if sizes}


def size_label(size: float) -> str:
    """A pool's size in TeX: as 2^k if it is a power of two above 512, and otherwise in digits."""
    return (
        f"2^{{{math.log2(size):.0f}}}" if size > 512 and math.log2(size) % 1 == 0 else f"{size:.0f}"
    )


def _current_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.gca()
