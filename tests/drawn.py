"""Tables in which every curve differs, and what a figure has drawn of them."""

from unittest import mock

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

SETTING = ["dim", "points", "noise_variance"]
SIZES = [2, 8, 64]


def by_k(estimators=("ridge", "dmmse", "a"), settings=((4, 6, 0.25),)):
    """Shaped as mse_vs_k.csv. The estimator `a` has replicates."""
    keys = ["M", "distribution", "estimator", "K"]
    parts = [
        pd.MultiIndex.from_product(
            [SIZES, ["pool", "gaussian"], estimators, range(1, setting[1] + 1)], names=keys
        )
        .to_frame(index=False)
        .assign(**dict(zip(SETTING, setting, strict=True)))
        for setting in settings
    ]
    table, uniform = pd.concat(parts, ignore_index=True), np.random.default_rng(0).uniform
    for column in ("mse", "median", "delta_ridge", "delta_dmmse"):
        table[column] = uniform(4, 8, len(table)) / table.K + table.noise_variance
    for column in ("se", "pool_sd", "replicate_sd"):
        table[column] = uniform(0.01, 0.2, len(table))
    replicate_sd = table.replicate_sd.where(table.estimator == "a")
    return table.assign(replicate_sd=replicate_sd, prompts=100, exact=np.nan)


def summary(*arguments, **options):
    """Shaped as mse_vs_m.csv."""
    table = by_k(*arguments, **options).query("K == 1").drop(columns=["K", "median", "exact"])
    table = table.rename(columns={"mse": "mse_per_dim"}).assign(dmmse_weight=table.mse - 6)
    for factor, column in enumerate(["delta_ridge", "delta_dmmse", "dmmse_weight"], 2):
        for spread in ("pool_sd", "replicate_sd"):
            table[f"{column}_{spread}"] = factor * table[spread]
    return table


def without_layout():
    """A context or decorator that skips the slow layout, for tests of what a figure holds."""
    return mock.patch("ridgelab.plots.layout._make_room", _skip)


def _skip(*arguments, **options):
    """Unlike a Mock, this keeps no figure alive."""


def placed_axes():
    """Axes that a user has placed by hand, which the public plots do not lay out."""
    return Figure().add_axes((0, 0, 1, 1))


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


def assert_curve(ax, label, x, y, half_width=None):
    """`ax` has this line, and if `half_width` is given, that band around it."""
    np.testing.assert_allclose(lines(ax)[label].get_xydata(), np.transpose([x, y]))
    if half_width is not None:
        edges = np.transpose([[*x, *x], [*(y - half_width), *(y + half_width)]])
        bands = [each for each in ax.collections if isinstance(each, PolyCollection)]
        corners = [np.unique(path.vertices, axis=0) for band in bands for path in band.get_paths()]
        expected = np.unique(edges, axis=0)
        assert any(each.shape == expected.shape and np.allclose(each, expected) for each in corners)


def assert_in_view(ax):
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    curves = [line.get_xydata() for line in ax.lines if line.get_transform() is ax.transData]
    x, y = np.concatenate(curves).T
    assert left <= x.min() <= x.max() <= right
    assert bottom <= np.nanmin(y) <= np.nanmax(y) <= top


def looks(line):
    return str(line.get_color()), line.get_linestyle(), line.get_marker()


def in_grey(line):
    """What is left of a line's looks in print without colour."""
    return line.get_linestyle(), line.get_marker(), line.get_markerfacecolor() == "white"
