"""Which pool sizes get a curve, in a panel whose axis is not M."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from ridgelab.icl.distributions.registry import DISTRIBUTIONS
from ridgelab.plots.icl_rows import pool_sizes_of, some_of
from ridgelab.plots.icl_style import with_size
from ridgelab.plots.labels import label_of
from ridgelab.plots.styles import Style, styles_of, variant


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
