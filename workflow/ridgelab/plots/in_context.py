"""From evaluations and tables to the rows of one panel. What cannot be drawn is refused here."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.ticker import MaxNLocator

from ridgelab import checks
from ridgelab.icl.distributions.registry import DISTRIBUTIONS
from ridgelab.plots.styles import Style, hollow, label_of, styles_of, variant
from ridgelab.plots.theme import GUIDE, scaled
from ridgelab.plots.users_axes import add_legend, current_axes

SETTING = ["dim", "points", "noise_variance"]
# Tables of other studies, and of earlier releases, lack some of these.
_OPTIONAL = ["M", "batch_size", "prompts", "median", "exact"]


def panel_rows(result: Any, kind: str, distribution: str, column: str) -> pd.DataFrame:
    """One distribution's rows of `kind`, which is by_k or summary, with something in `column`.

    Several evaluations repeat their baselines, which show once. A baseline's Δ to itself is left
    out, and a model that was trained at several batch sizes gets a name for each.
    """
    measure, order = ("mse", ["K"]) if kind == "by_k" else ("mse_per_dim", [])
    keys = [*SETTING, "distribution", "estimator", *order]
    results = result if isinstance(result, list | tuple) else [result]
    if not results:
        raise ValueError("result is an empty list")
    table = pd.concat([_table(each, kind, measure, [*keys, column]) for each in results])
    table = table.assign(**{name: np.nan for name in _OPTIONAL if name not in table})
    table = table.reset_index(drop=True)
    table = table.assign(estimator=estimator_names(table), distribution=table.distribution.map(str))
    table = table.drop_duplicates([*keys, "M", measure])
    if names := set(table.estimator[table.duplicated([*keys, "M"])]) - {"ridge", "dmmse"}:
        raise ValueError(f"two results at one M are named {min(names)}: give each its own name")
    table = table.drop_duplicates([*keys, "M"])
    if len(table[SETTING].drop_duplicates()) != 1:
        raise ValueError("the table must hold one setting of dim, points and noise_variance")
    if distribution not in (scored := list(dict.fromkeys(table.distribution))):
        raise ValueError(f"the table has no rows for the distribution {distribution!r}: {scored}")

    rows = table[table.distribution == distribution]
    if rows[column].isna().all():
        no_pool = "dmmse" in column and not pool_sizes_of(rows)
        raise ValueError(f"{column} is empty" + (", since dMMSE needs a pool" if no_pool else ""))
    rows = rows[("delta_" + rows.estimator) != column]
    if rows.empty:
        raise ValueError(f"{column} is 0 for that baseline, and the table has no other estimator")
    return rows.reset_index(drop=True)


def pool_sizes_of(rows: pd.DataFrame) -> list[int]:
    """In ascending order. M is empty with no pool, and infinite after training on `gaussian`."""
    return sorted({int(size) for size in rows.M[np.isfinite(rows.M)]})


def some_of(name: str, given: Any, available: Collection[int]) -> list[int]:
    """The argument `name`, which is one whole number or several, in ascending order."""
    given = given.tolist() if hasattr(given, "tolist") else given
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    values = sorted({checks.whole(name, np.asarray(value).tolist()) for value in listed})
    if not values or not set(values) <= set(available):
        choices = sorted(map(int, available))
        unbroken = len(choices) == choices[-1] - choices[0] + 1 > 3
        shown = f"{choices[0]} … {choices[-1]}" if unbroken else choices
        raise ValueError(f"{name} must be some of {shown}, which the table has, not {values}")
    return values


def _table(result: Any, kind: str, measure: str, needed: Iterable[str]) -> pd.DataFrame:
    table = getattr(result, kind, result)
    columns = getattr(table, "columns", ())
    if measure not in columns:
        hint = ": a summary has no K" if "mse_per_dim" in columns else ""
        hint = ", or else come with K" if "mse" in columns else hint
        raise ValueError(f"result must be an evaluation, or a table like its {kind}{hint}")
    if missing := [column for column in needed if column not in columns]:
        raise ValueError(f"the table has no column {missing[0]}")
    if table.empty:
        raise ValueError("the table has no rows")
    return pd.DataFrame(table)


def estimator_names(table: pd.DataFrame) -> pd.Series:
    """As text, and with the batch size where the table has several."""
    names = table.estimator.map(str)  # pandas reads a name such as 3 as a number
    if table.batch_size.nunique() > 1:
        names += table.batch_size.map(lambda size: "" if pd.isna(size) else f", batch {size:.0f}")
    return names


# The labels, bands and axes that the in-context figures share.

TITLES = {"pool": "tasks from the pool", "gaussian": "Gaussian tasks"}
LABELS = {"mse_per_dim": "MSE / $D$", "delta_ridge": "Δ to ridge", "delta_dmmse": "Δ to dMMSE"}


def infinite() -> dict[str, Any]:
    """The style of an arrow that stands for an infinite error."""
    return {"marker": r"$\uparrow$", "markersize": scaled(6), "linestyle": "none"}


def guide(dashes: Any = ":") -> dict[str, Any]:
    """The style of a reference line."""
    return {"color": GUIDE, "linestyle": dashes, "linewidth": scaled(0.7)}


def size_label(size: float) -> str:
    """A pool's size in TeX: as 2^k if it is a power of two above 512, and otherwise in digits."""
    if math.isinf(size):
        return r"\infty"
    return (
        f"2^{{{math.log2(size):.0f}}}" if size > 512 and math.log2(size) % 1 == 0 else f"{size:.0f}"
    )


def with_size(label: str, size: float) -> str:
    return f"{label}, no pool" if math.isnan(size) else f"{label}, $M = {size_label(size)}$"


def half_width(rows: pd.DataFrame, otherwise: str, prefix: str = "") -> pd.Series:
    """Of one curve's band: `replicate_sd` if it has replicates, and else the column `otherwise`.

    That is `pool_sd`, or `se` for a 95% interval. With neither column, it is NaN.
    """
    spreads = rows.reindex(columns=[f"{prefix}replicate_sd", f"{prefix}{otherwise}"]).astype(float)
    replicates, other = (spreads[column] for column in spreads)
    return replicates if replicates.notna().any() else other * (1.96 if otherwise == "se" else 1)


def draw_curve(ax: Axes, x: pd.Series, y: pd.Series, spread: pd.Series, **style: Any) -> None:
    """A line through the finite values, in a band of ± `spread`."""
    y = y.where(np.isfinite(y))
    ax.plot(x, y, markersize=scaled(2.5), **style)
    low, high = y - spread, y + spread
    shade = {"color": style["color"], "alpha": 0.25}
    ax.fill_between(x, low, high, linewidth=0, **shade)
    # A band around a point with no neighbour has no area, so it is drawn as a bar.
    if (alone := low.notna() & low.shift(1).isna() & low.shift(-1).isna()).any():
        ax.vlines(x[alone], low[alone], high[alone], linewidth=scaled(4), **shade)


def log_axis(ax: Axes) -> None:
    """Call this once the vertical limits are set, since the ticks depend on them."""
    ax.set_yscale("log")
    low, high = ax.get_ylim()
    steps = (1, 2, 5) if high < 10 * low else (1, 3) if high < 1e3 * low else (1,)
    ax.yaxis.set_major_locator(ticker.LogLocator(subs=steps))
    ax.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    ax.yaxis.set_minor_formatter(ticker.NullFormatter())


def label_last_row(axes: Any) -> None:
    for ax in axes[:-1].flat:
        ax.set_xlabel("")


# Which pool sizes get a curve, in a panel whose axis is not M.


@dataclass(frozen=True)
class Curve:
    estimator: str
    label: str
    rows: pd.DataFrame
    style: Style


def representative_sizes(sizes: Sequence[int]) -> set[int]:
    """Up to four of the ascending `sizes`: the largest, and others spread out below it."""
    return {sizes[round(share * (len(sizes) - 1))] for share in (0.1, 0.25, 0.6, 1) if sizes}


def depending_on_m(rows: pd.DataFrame) -> set[str]:
    """The estimators whose error may change with M: ridge's does only if the prompts do."""
    names = set(rows.estimator[np.isfinite(rows.M)])
    same_prompts = rows.distribution.iloc[0] in DISTRIBUTIONS.keys() - {"pool"}
    return names - {"ridge"} if same_prompts else names


def curves_of(rows: pd.DataFrame, pool_sizes: Any, column: str, ax: Axes) -> list[Curve]:
    """The curves of one distribution's rows, as `plot_mse_vs_k` describes them."""
    if "dmmse" in set(rows.estimator):
        at_each_size = {"dmmse"}
    elif column == "delta_dmmse":
        at_each_size = set(rows.estimator)
    else:
        at_each_size = set() if pool_sizes is None else depending_on_m(rows)

    available = pool_sizes_of(rows[rows.estimator.isin(at_each_size)])
    if pool_sizes is None:
        sizes = sorted(representative_sizes(available))
    elif available:
        sizes = some_of("pool_sizes", pool_sizes, available)
    else:
        cause = f"ridge does not depend on M on {rows.distribution.iloc[0]}"
        cause = cause if pool_sizes_of(rows) else "the table was scored without a pool"
        raise ValueError(f"pool_sizes does not apply: {cause}")

    curves: list[Curve] = []
    styles = styles_of(rows.estimator, ax)
    for name in dict.fromkeys(["ridge", "dmmse", *rows.estimator]):
        part = rows[rows.estimator == name]
        if part.empty:
            continue
        style = styles[name]
        if name in at_each_size and part.M.isin(sizes).any():
            for index, shade in enumerate(_shades(name, style["color"], len(sizes))):
                look = variant(styles, name, index, at_each_size, dashed=False) | {"color": shade}
                label = with_size(label_of(name), sizes[index])
                curves.append(Curve(name, label, part[part.M == sizes[index]], look))
        elif name == "ridge":
            curves.append(Curve(name, "ridge", _most_typical(part), style))
            continue
        elif own := pool_sizes_of(part):
            size = max(set(own) & set(sizes), default=own[-1])
            evident = part.M.nunique(dropna=False) == 1 and size in (sizes or own)
            label = label_of(name) if evident else with_size(label_of(name), size)
            curves.append(Curve(name, label, part[part.M == size], style))
        curves += _without_a_pool(name, part, style)
    return [curve for curve in curves if curve.rows[column].notna().any()]


def _shades(name: str, colour: str, count: int) -> list[str]:
    """Of an estimator's colour, from light to dark."""
    rgb = np.array(to_rgb(colour))
    ends = ("#F4A582", "#5C1A00") if name == "dmmse" else (0.45 + 0.55 * rgb, 0.55 * rgb)
    blend = LinearSegmentedColormap.from_list("", [ends[0], colour, ends[1]])
    return [to_hex(blend(at)) for at in np.linspace(0, 1, count)] if count > 1 else [colour]


def _without_a_pool(name: str, rows: pd.DataFrame, style: Style) -> Iterator[Curve]:
    alone = rows.M.nunique(dropna=False) == 1
    for size, line in ((np.inf, "-."), (np.nan, ":")):
        part = rows[rows.M.isin([size])]
        label = label_of(name) if alone and np.isnan(size) else with_size(label_of(name), size)
        yield Curve(name, label, part, style if alone else style | {"linestyle": line})


def _most_typical(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the largest pool, among those with the most prompts."""
    last = rows.sort_values(["prompts", "M"], na_position="first").M.iloc[-1]
    return rows[rows.M.isin([last])]


# One panel of MSE or Δ against the number of examples, K.

# Δ elsewhere is divided by D, as MSE / D is. Here neither is.
_AGAINST_K = {"mse": "MSE"} | {
    name: f"$D$ · {LABELS[name]}" for name in ("delta_ridge", "delta_dmmse")
}


def plot_mse_vs_k(
    result: Any,
    ax: Axes | None = None,
    *,
    distribution: str = "gaussian",
    pool_sizes: Sequence[int] | None = None,
    column: str = "mse",
) -> Axes:
    """Draw an evaluation, a list of them, or one setting's rows of `mse_vs_k.csv`, and return `ax`.

    dMMSE gets a curve for each of `pool_sizes` (by default up to four, spread over the table's).
    Other estimators are shown at the largest of them, and ridge where it has the most prompts.
    Where dMMSE is not drawn, each estimator that depends on M gets a curve for each size listed.

    `column` may also be `delta_ridge` or `delta_dmmse`. A band is ± one deviation between
    replicates where there are several, and otherwise, for `mse`, a 95% interval.
    """
    return add_legend(draw_against_k(result, ax, distribution, pool_sizes, column))


def draw_against_k(
    result: Any,
    ax: Axes | None,
    distribution: str,
    pool_sizes: Sequence[int] | None,
    column: str = "mse",
) -> Axes:
    """`plot_mse_vs_k` without a legend."""
    if column not in list(_AGAINST_K):
        raise ValueError(f"column must be one of {', '.join(_AGAINST_K)}, got {column!r}")
    rows = panel_rows(result, "by_k", distribution, column)
    ax = ax or current_axes()
    curves = curves_of(rows, pool_sizes, column, ax)
    dim, points, variance = (rows[name].iloc[0] for name in SETTING)
    is_mse = column == "mse"

    exact = rows.dropna(subset="exact").drop_duplicates("K").sort_values("K")
    if has_exact := is_mse and len(exact) > 0:
        ax.plot(
            exact.K,
            exact.exact,
            color="black",
            linewidth=scaled(0.8),
            label="ridge, exact",
            zorder=3,
        )
    for curve in curves:
        part = curve.rows.sort_values("K")
        style = curve.style | {"label": curve.label, "markevery": math.ceil(len(part) / 24)}
        if curve.estimator == "ridge":
            style |= {"zorder": 4} | ({"linestyle": "none"} if has_exact else {})
        spread = half_width(part, "se", "" if is_mse else f"{column}_")
        draw_curve(ax, part.K, part[column], spread, **style)
        # Where the mean is infinite, the median still shows the peak.
        if is_mse and np.isinf(part.mse).any() and part["median"].notna().any():
            median: Style = style | hollow() | {"label": f"{curve.label}, median", "linestyle": ":"}
            ax.plot(part.K, part["median"], markersize=scaled(2.5), **median)

    if is_mse:
        ax.axhline(variance, label="noise floor $σ^2$", **guide("--"))
    if dim < points:
        ax.axvline(dim + 1, label="$K - 1 = D$", **guide())
    if is_mse and variance > 0:
        log_axis(ax)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 4, 5, 10], min_n_ticks=1))
    ax.set(xlabel="$K$ (examples, with the query)", ylabel=_AGAINST_K[column])
    return ax


# One panel of MSE, Δ or dMMSE's weight against the number of tasks, M.

_AGAINST_M = LABELS | {"dmmse_weight": "weight of dMMSE"}


def plot_mse_vs_m(
    result: Any,
    ax: Axes | None = None,
    *,
    distribution: str = "gaussian",
    column: str = "mse_per_dim",
    K: int | Sequence[int] | None = None,
) -> Axes:
    """Draw an evaluation, a list of them, or one setting's rows of `mse_vs_m.csv`; return `ax`.

    `column` may also be `delta_ridge`, `delta_dmmse` or `dmmse_weight`. Values are averaged over K,
    unless `K` gives one or several to draw: a table must then be like `mse_vs_k.csv`, and its
    values are divided by D. Bands are ± one deviation between replicates where there are several,
    and otherwise between pools.
    """
    return add_legend(draw_against_m(result, ax, distribution, column, K))


def draw_against_m(
    result: Any,
    ax: Axes | None,
    distribution: str,
    column: str,
    K: int | Sequence[int] | None = None,
) -> Axes:
    """`plot_mse_vs_m` without a legend."""
    if column not in list(_AGAINST_M):
        raise ValueError(f"column must be one of {', '.join(_AGAINST_M)}, got {column!r}")
    if K is None:
        source, rows = column, panel_rows(result, "summary", distribution, column)
        parts, divisor = {"": rows}, 1
    elif column == "dmmse_weight":
        raise ValueError("dmmse_weight is fitted over every K at once, so it takes no K")
    else:
        source = column.removesuffix("_per_dim")
        rows = panel_rows(result, "by_k", distribution, source)
        parts = {f", $K = {k}$": rows[k == rows.K] for k in some_of("K", K, set(rows.K))}
        divisor = rows.dim.iloc[0]

    ax = ax or current_axes()
    styles = styles_of(rows.estimator, ax)
    prefix = "" if column == "mse_per_dim" else f"{column}_"
    for name in rows.estimator.unique():
        for suffix, at_k in parts.items():
            part = at_k[at_k.estimator == name].sort_values("M")
            if name == "ridge":  # which is trained on nothing, so M = ∞ is no other model
                pooled = part[np.isfinite(part.M)]
                part = pooled if len(pooled) else part[:1].assign(M=np.nan)
            values = {"y": part[source], "spread": half_width(part, "pool_sd", prefix)}
            points = (pd.DataFrame(values) / divisor).assign(M=part.M)
            _draw(ax, points, label_of(name) + suffix, partial(_unused, ax, styles, name))

    _pool_axis(ax)
    # The limits cover all that is on the axes, and so the curves of an earlier call.
    low, high = min(0, ax.dataLim.y0), max(0, ax.dataLim.y1)
    if column == "dmmse_weight":
        margin = 0.05 * (max(1, high) - low)
        ax.set_ylim(low - margin, max(1, high) + margin)
    else:
        ax.set_ylim(0, 1.05 * high or 1)
    ax.set(xlabel="$M$ (tasks in the pool)", ylabel=_AGAINST_M[column])
    return ax


def _draw(ax: Axes, points: pd.DataFrame, label: str, next_style: Callable[[], Style]) -> None:
    """A curve through the `points` that have a pool, and a level line for each that has none."""
    if not np.isfinite(points.y).any():
        label = f"{label}: {'infinite' if np.isinf(points.y).any() else 'undefined'}"
        ax.plot([], [], color=next_style()["color"], linestyle="none", label=label)
        return
    pooled = np.isfinite(points.M)
    if len(curve := points[pooled]):
        draw_curve(ax, curve.M, curve.y, curve.spread, label=label, **next_style())
    for level, spread, size in points[~pooled & np.isfinite(points.y)].to_numpy():
        text = label if len(points) == 1 and np.isnan(size) else with_size(label, size)
        style = next_style()
        # It stops short of the edges, so that the markers at its ends are whole.
        ax.axhline(level, 0.02, 0.98, label=text, markersize=scaled(2.5), **style)
        if spread > 0:
            ax.axhspan(level - spread, level + spread, color=style["color"], alpha=0.25, lw=0)


def _unused(ax: Axes, styles: dict[Any, Style], name: str) -> Style:
    """An estimator's style, or its next variant if `ax` already has lines of that estimator."""
    label = label_of(name)
    taken = sum(
        str(line.get_color()) == styles[name]["color"]
        and f"{line.get_label()},".startswith((f"{label},", f"{label}:"))
        for line in ax.lines
    )
    return variant(styles, name, taken, styles, dashed=True)


def _pool_axis(ax: Axes) -> None:
    """A log₂ axis for M, with ticks at up to five powers of two, or else at its two ends."""
    lines = [line for other in ax.get_shared_x_axes().get_siblings(ax) for line in other.lines]
    curves = [line.get_xdata() for line in lines if line.get_transform() is line.axes.transData]
    sizes = sorted({size for x in curves for size in np.ravel(x) if 0 < size < math.inf})
    ax.set_xscale("log", base=2)
    if not sizes:
        ax.set_xticks([])
        return
    margin = 1.05 * (sizes[-1] / sizes[0]) ** 0.05
    ax.set_xlim(sizes[0] / margin, sizes[-1] * margin)
    low, high = math.ceil(math.log2(sizes[0])), math.floor(math.log2(sizes[-1]))
    if high > low:
        ax.set_xticks([2**k for k in range(low, high + 1, math.ceil((high - low) / 4))])
    else:
        ends = sorted({sizes[0], sizes[-1]})
        ax.set_xticks(ends, [f"{size:,.0f}" for size in ends])
