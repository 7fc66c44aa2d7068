"""Estimators can be told apart, in colour and in grey, and keep their styles."""

from itertools import combinations

import numpy as np
import pytest
from drawn import by_k, in_grey, lines, looks, placed_axes, summary, without_layout
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from ridgelab import plot_mse_vs_k, plot_mse_vs_m
from ridgelab.icl.baselines.registry import BASELINES
from ridgelab.plots.styles import styles_of
from ridgelab.plots.theme import GUIDE, PALETTE, theme
from ridgelab.studies.icl import figures as icl
from ridgelab.studies.icl.figures import mse_vs_setting
from ridgelab.studies.shifts import figures as shifts
from ridgelab.studies.transformer import figures as transformer

OWN = [f"model {index}" for index in range(12)]
MIXED = [*OWN[:8], "lasso", "least_squares", "dmmse", "ridge"]


def one_pool(names):
    return by_k(names).query("M == 8 and distribution == 'gaussian'")


def paths(names):
    table = one_pool(names).rename(columns={"mse": "mse_per_dim"})
    return table.assign(alpha=table.K / 6, batch_size=np.nan)


PANELS = {
    "k": lambda names: plot_mse_vs_k(one_pool(names), placed_axes()),
    "m": lambda names: icl.mse_vs_m(summary(names)).axes[0],
    "levels": lambda names: plot_mse_vs_m(
        summary(names).query("M == 8").assign(M=np.nan), placed_axes()
    ),
    "sweep": lambda names: mse_vs_setting(summary(names, [(4, 6, 1), (8, 6, 1)]), "dim", [8]).axes[
        1
    ],
    "shifts": lambda names: shifts.mse_vs_k(one_pool(names)).axes[0],
    "paths": lambda names: transformer.paths(paths(names)).axes[0],
}


def curves(ax):
    return [line for line in ax.lines if str(line.get_color()) != GUIDE]


def test_twelve_estimators_have_the_same_twelve_styles_in_every_figure():
    with theme(), without_layout():
        panels = [curves(draw(OWN)) for draw in PANELS.values()]
    for drawn in panels:
        assert len(drawn) == 12
        assert len({to_hex(line.get_color()) for line in drawn}) == 12
        assert len({line.get_marker() for line in drawn}) == 12
        assert list(map(looks, drawn)) == list(map(looks, panels[0]))


def test_the_colours_are_far_apart():
    for one, other in combinations([*PALETTE, GUIDE], 2):
        assert np.linalg.norm(np.subtract(to_rgb(one), to_rgb(other))) > 0.25, (one, other)


@pytest.mark.parametrize("names", [["ridge", "dmmse", "a"], MIXED], ids=["three", "twelve"])
def test_several_curves_of_each_estimator_all_differ_in_grey(names):
    for ax in (
        plot_mse_vs_k(by_k(names), placed_axes()),
        plot_mse_vs_m(by_k(names), placed_axes(), K=[1, 3, 6]),
    ):
        assert len(set(map(in_grey, curves(ax)))) == len(curves(ax)) > len(names)


def test_a_built_in_estimator_keeps_its_style_in_any_company():
    together = styles_of(["mine", *BASELINES, "transformer"], placed_axes())
    for name in [*BASELINES, "transformer"]:
        assert styles_of(["mine", name], placed_axes())[name] == together[name]
    assert len({style["color"] for style in together.values()}) == 12


def test_past_twelve_the_colours_repeat_with_other_dashes():
    styles = list(styles_of(range(100), placed_axes()).values())
    assert len({(style["marker"], style["linestyle"]) for style in styles[:48]}) == 48
    assert len({tuple(style.values()) for style in styles}) == 100


@without_layout()
def test_a_later_call_keeps_the_styles_of_the_figure_and_adds_new_ones():
    left, right = Figure(figsize=(12, 6)).subplots(1, 2)
    plot_mse_vs_m(summary(["a", "b"]), left)
    plot_mse_vs_m(summary(["c", "b"]), right)
    assert looks(lines(left)["b"]) == looks(lines(right)["b"])
    assert len({line.get_color() for line in [*left.lines, *right.lines]}) == 3
