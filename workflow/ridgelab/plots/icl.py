"""The in-context study's figures against K and against M, for one setting or several."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ridgelab.plots.icl_against_k import draw_against_k
from ridgelab.plots.icl_against_m import draw_against_m
from ridgelab.plots.icl_curves import depending_on_m
from ridgelab.plots.icl_grid import describe, grid
from ridgelab.plots.icl_rows import SETTING
from ridgelab.plots.icl_style import TITLES, label_last_row
from ridgelab.plots.layout import arrange
from ridgelab.plots.legends import shared_legend
from ridgelab.plots.theme import panels


def mse_vs_k(table: pd.DataFrame, pool_sizes: Sequence[int] | None) -> Figure:
    def draw(rows: pd.DataFrame, ax: Axes, distribution: str) -> None:
        sizes = pool_sizes if depending_on_m(rows[rows.distribution == distribution]) else None
        draw_against_k(rows, ax, distribution, sizes)

    kinds = [(name, partial(draw, distribution=name)) for name in ("gaussian", "pool")]
    if table.groupby(SETTING).ngroups > 1:
        return grid(table, kinds, "examples, $K$")
    figure, axes = panels(2, 1, aspect=0.515, sharex=True)
    for ax, (distribution, panel) in zip(axes.flat, kinds, strict=True):
        panel(table, ax)
        ax.set_title(TITLES[distribution])
    return _with_title_and_legend(figure, axes, table)


def mse_vs_m(table: pd.DataFrame, K: Sequence[int] | None = None) -> Figure:
    """`table` is `mse_vs_m.csv`, or with `K` it is `mse_vs_k.csv`."""
    columns = ["mse_per_dim", "delta_dmmse" if set(table.estimator) == {"ridge"} else "delta_ridge"]
    if table.groupby(SETTING).ngroups > 1:
        kinds = [
            (name, partial(draw_against_m, distribution=name, column=column, K=K))
            for column in columns
            for name in TITLES
        ]
        return grid(table, kinds, "tasks, $M$")
    figure, axes = panels(2, 2, aspect=1.15, sharex=True)
    for pair, column in zip(axes, columns, strict=True):
        for ax, distribution in zip(pair, TITLES, strict=True):
            draw_against_m(table, ax, distribution, column, K)
            ax.set_title(TITLES[distribution] if column == columns[0] else "")
        pair[1].set_ylabel("")
    return _with_title_and_legend(figure, axes, table)


def _with_title_and_legend(figure: Figure, axes: Any, table: pd.DataFrame) -> Figure:
    figure.suptitle(", ".join(describe(table)))
    label_last_row(axes)
    shared_legend(figure, columns=2)
    return arrange(figure, least=(4.5, 7.5))
