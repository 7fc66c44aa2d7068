"""Every figure is tidy, in the paper and on a slide, with short names and with the longest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from boxes import assert_tidy
from drawn import by_k, summary, without_layout
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ridgelab import plot_mse_vs_k, plot_mse_vs_m
from ridgelab.plots.labels import wrap
from ridgelab.plots.layout import arrange
from ridgelab.plots.theme import panels, plain, theme
from ridgelab.studies.attention import figures as attention
from ridgelab.studies.icl import figures as icl
from ridgelab.studies.icl.figures import mse_vs_setting
from ridgelab.studies.polynomial import figures as polynomial
from ridgelab.studies.shifts import figures as shifts
from ridgelab.studies.transformer import figures as transformer

RESULTS = Path(__file__).parents[2] / "results"
PAPER, SLIDE = (3.4, 8), (5, 18)
# W is the widest letter, and a name may have no space to break at.
LONG = [f"{'W' * 29}{end}" for end in "ABCDEFGHI"] + ["my transformer, 12 layers ($5)"]
TWELVE = ["ridge", "dmmse", *LONG]


def stored(study, *names):
    return [pd.read_csv(RESULTS / study / f"{name}.csv") for name in names]


def noisy(count):
    return [(4, 6, variance) for variance in [0.25, 0, 1, 100, 0.001, 2, 3][:count]]


def long_shifts():
    table = by_k(["bayes", "ridge", *LONG]).query("M == 2 and distribution == 'pool'")
    table = table.assign(mse=table.mse.where((table.estimator != LONG[0]) | (table.K == 1), 1e3))
    parts = [table.assign(distribution=name) for name in LONG[-5:]]
    return pd.concat(parts).query("estimator != 'bayes' or distribution != @LONG[-1]")


def with_long_names(table):
    model = table[table.estimator == "transformer"]
    return pd.concat([table.drop(model.index), *(model.assign(estimator=name) for name in LONG)])


def two_batches(table):
    return pd.concat([table, table.dropna(subset="batch_size").assign(batch_size=1024)])


DEFAULT = {
    "mse_vs_k": lambda: icl.mse_vs_k(*stored("icl", "mse_vs_k"), None),
    "mse_vs_m": lambda: icl.mse_vs_m(*stored("icl", "mse_vs_m")),
    "shifts": lambda: shifts.mse_vs_k(*stored("shifts", "mse_vs_k")),
    "attention": lambda: attention.overview(
        *stored("attention", "risk", "gap", "descent", "theory")
    ),
    "transformer": lambda: transformer.mse_vs_m(*stored("transformer", "mse_vs_m", "threshold")),
    "training": lambda: transformer.training(*stored("transformer", "training")),
    "weight": lambda: transformer.dmmse_weight(*stored("transformer", "training")),
    "paths": lambda: transformer.paths(*stored("transformer", "paths")),
    "curves": lambda: polynomial.plot_curves(*stored("polynomial", "curves")),
    "degree": lambda: polynomial.plot_degree(*stored("polynomial", "mse_vs_degree")),
    "surface": lambda: polynomial.plot_surfaces(*stored("polynomial", "surfaces", "coefficients")),
    "digits": lambda: polynomial.plot_digits(*stored("polynomial", "digits")),
}
CROWDED = {
    "long_k": lambda: icl.mse_vs_k(by_k(TWELVE), None),
    "shown_k": lambda: icl.mse_vs_m(by_k(TWELVE), [2, 6]),
    "grid_k": lambda: icl.mse_vs_k(by_k(TWELVE[1:3], [*noisy(4), (16, 12, 2e-6)]), None),
    "grid_m": lambda: icl.mse_vs_m(summary(["ridge", "dmmse", LONG[0]], noisy(2))),
    "noise": lambda: mse_vs_setting(summary(TWELVE, noisy(7)), "noise_variance", None),
    "dim": lambda: mse_vs_setting(
        summary(TWELVE[:3], [(dim, 6, 1) for dim in (1, 2, 4, 8, 100, 128, 1024)]), "dim", None
    ),
    "long_shifts": lambda: shifts.mse_vs_k(long_shifts()),
    "long_transformer": lambda: transformer.mse_vs_m(
        with_long_names(*stored("transformer", "mse_vs_m")), *stored("transformer", "threshold")
    ),
    "long_paths": lambda: transformer.paths(with_long_names(*stored("transformer", "paths"))),
    "batches_weight": lambda: transformer.dmmse_weight(
        two_batches(*stored("transformer", "training"))
    ),
}
FIGURES = DEFAULT | CROWDED
# On a slide, a crowded version of each of these figures stands in for it.
HAS_CROWDED_TWIN = {"mse_vs_k", "mse_vs_m", "shifts", "transformer", "paths", "weight"}


@pytest.mark.parametrize(
    ("name", "style"),
    [
        *((name, PAPER) for name in [*DEFAULT, "long_k", "long_shifts"]),
        *((name, SLIDE) for name in FIGURES if name not in HAS_CROWDED_TWIN),
    ],
)
def test_a_figure_is_tidy_within_two_columns(name, style):
    with theme(*style):
        figure = FIGURES[name]()
        assert_tidy(figure)
    assert figure.get_figwidth() <= 2 * style[0]
    assert name in CROWDED or figure.get_figheight() < 2 * style[0]


def test_a_figure_widens_only_when_its_font_leaves_no_other_way():
    with theme(2, 40):
        figure = FIGURES["digits"]()
        assert_tidy(figure)
    assert figure.get_figwidth() > 2


@without_layout()
def test_lines_and_markers_grow_with_the_font():
    sizes = []
    for style in (PAPER, (6.8, 16)):
        with theme(*style):
            lines = FIGURES["mse_vs_k"]().axes[0].lines
        sizes.append([(line.get_linewidth(), line.get_markersize()) for line in lines])
    np.testing.assert_allclose(sizes[1], 2 * np.array(sizes[0]))


def as_from_pyplot(**options):
    return FigureCanvasAgg(Figure(**options)).figure


@pytest.mark.parametrize(
    ("plot", "table", "layout"),
    [(plot_mse_vs_k, by_k, None), (plot_mse_vs_m, summary, "constrained")],
)
def test_the_public_plots_are_tidy_in_a_users_figure(plot, table, layout):
    with theme(*SLIDE):
        figure = as_from_pyplot(layout=layout)
        plot(table(TWELVE), figure.subplots()).set_title("a title, added later")
        assert_tidy(figure)
    assert figure.get_figwidth() == SLIDE[0]


def test_a_users_figure_grows_once_for_legends_side_by_side_or_drawn_again():
    figure = as_from_pyplot(figsize=(10, 4))
    left, right = figure.subplots(1, 2)
    plot_mse_vs_m(summary(TWELVE[:-1]), left)
    height = figure.get_figheight()
    plot_mse_vs_m(summary(TWELVE[:-1]), right)
    assert 4 < figure.get_figheight() == pytest.approx(height, abs=0.05)
    plot_mse_vs_m(summary(TWELVE[-1:]), right)
    assert height < figure.get_figheight() < height + 0.5
    assert_tidy(figure)


@pytest.mark.filterwarnings("error")
def test_a_user_may_still_add_colour_bars_and_call_tight_layout():
    figure = Figure(figsize=(10, 4))
    left, right = figure.subplots(1, 2)
    figure.colorbar(right.imshow([[1, 2], [3, 4]]))
    plot_mse_vs_k(by_k(["ridge", "dmmse", *"abcdefghij"]), left)
    figure.tight_layout()
    assert_tidy(figure)


def test_axes_that_a_user_placed_stay_where_they_are():
    figure = Figure(figsize=(4, 3))
    for ax in (figure.add_axes((0.6, 0.6, 0.3, 0.3)), figure.add_subplot()):
        place = ax.get_position().bounds
        assert plot_mse_vs_m(summary(TWELVE), ax).get_position().bounds == place
    assert (figure.get_layout_engine(), figure.get_figheight()) == (None, 3)


def test_a_users_figure_that_has_room_is_left_alone():
    figure = Figure(figsize=(8, 6))
    ax = figure.subplots()
    place = ax.get_position().bounds
    plot_mse_vs_m(summary(["ridge"]), ax)
    assert_tidy(figure)
    assert (figure.get_layout_engine(), ax.get_position().bounds) == (None, place)
    assert list(figure.get_size_inches()) == [8, 6]


def test_wrapping_keeps_every_letter_and_every_formula():
    rng, text = np.random.default_rng(0), as_from_pyplot().text(0, 0, "")
    for _ in range(20):
        name = "".join(rng.choice(list("WWWil$_^{ "), 30))
        text.set_text(given := f"{plain(name)}, $M = 2^{{20}}$")
        wrap(text, room := rng.uniform(170, 300))
        assert text.get_window_extent().width <= room
        assert "".join(text.get_text().split()) == "".join(given.split())
        assert text.get_text().endswith("$M = 2^{20}$")


def test_a_scale_is_thinned_from_zero_and_names_are_all_kept():
    names = [f"name {index}" for index in range(15)]
    with theme():
        figure, ((ax,),) = panels()
        ax.set(xticks=range(-100, 4000, 100), yticks=range(30), yticklabels=2 * names)
        assert_tidy(arrange(figure))
    assert 0 in ax.get_xticks()
    assert len(set(np.diff(ax.get_xticks()))) == 1
    assert [label.get_text() for label in ax.get_yticklabels()] == 2 * names
