"""The in-context study's figures of several settings."""

import numpy as np
import pytest
from boxes import assert_tidy
from drawn import SIZES, assert_curve, assert_in_view, by_k, lines, summary, without_layout

from ridgelab.plots.theme import theme
from ridgelab.studies.icl import figures
from ridgelab.studies.icl.figures import mse_vs_setting

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VARIANCES = [1, 0, 100, 0.01, 0.25, 2, 3, 4, 5, 6, 7, 8]


@pytest.fixture(autouse=True)
def _themed():
    with theme():
        yield


def noisy(count):
    return [(4, 6, variance) for variance in VARIANCES[:count]]


def assert_fits(figure, height):
    """One legend, which is inside the figure and clear of the panels."""
    assert_tidy(figure)
    (legend,) = figure.legends
    assert not any(ax.get_legend() for ax in figure.axes)
    assert figure.get_figwidth() <= 6.8
    assert figure.get_figheight() < height
    box = legend.get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert all(ax.bbox.y0 >= box.y1 for ax in figure.axes)  # `assert_tidy` covers their labels


@pytest.mark.parametrize(("count", "height"), [(2, 4), (11, 7)])
def test_settings_are_one_grid_in_order_on_shared_axes(count, height):
    table = by_k(settings=noisy(count))
    figure = figures.mse_vs_k(table, None)
    assert_fits(figure, height)
    assert figure.get_suptitle() == r"Varying $σ^2$, at $D = 4$, $K \leq 6$"
    assert len(figure.axes) == 2 * count
    titled = [ax for ax in figure.axes if ax.get_title()]
    for ax, variance in zip(titled, sorted(VARIANCES[:count]), strict=True):
        rows = table.query("noise_variance == @variance and distribution == 'gaussian'")
        rows = rows.query("M == 64 and estimator == 'a'")
        assert ax.get_title() == f"$σ^2 = {variance}$"
        assert_curve(ax, "a, $M = 64$", rows.K, rows.mse, rows.replicate_sd)
        assert ax.get_shared_x_axes().joined(ax, titled[0])
        assert ax.get_shared_y_axes().joined(ax, titled[0])
        assert ax.get_yscale() == "log"
        assert_in_view(ax)


def test_five_settings_against_m_at_two_k():
    table = by_k(settings=noisy(5))
    figure = figures.mse_vs_m(table, [2, 6])
    assert_fits(figure, 5.5)
    rows = table.query("noise_variance == 100 and distribution == 'pool'")
    rows = rows.query("estimator == 'ridge' and K == 6")
    assert_curve(figure.axes[4], "ridge, $K = 6$", SIZES, rows.mse / 4, rows.pool_sd / 4)
    assert len(figure.legends[0].get_texts()) == 6
    for ax in figure.axes:
        assert_in_view(ax)


@without_layout()
def test_a_noiseless_setting_stays_in_view_beside_a_very_noisy_one():
    for ax in figures.mse_vs_k(by_k(settings=[(4, 6, 0), (4, 6, 1000)]), None).axes:
        assert_in_view(ax)


@without_layout()
def test_other_ranges_of_k_keep_their_own_axis():
    figure = figures.mse_vs_k(by_k(settings=[(4, 6, 2e-6), (8, 20, 2e-6)]), None)
    assert figure.get_suptitle() == r"Varying $D$, $K$, at $σ^2 = 2 \cdot 10^{-6}$"
    assert [ax.get_xlim()[1] < 7 for ax in figure.axes] == [True, False] * 2


def test_a_panel_says_which_setting_is_infinite():
    table = summary(["least_squares"], noisy(2))
    table.loc[table.noise_variance > 0, ["mse_per_dim", "delta_ridge"]] = np.inf
    figure = figures.mse_vs_m(table)
    assert_fits(figure, 5.5)
    finite, infinite = figure.axes[:2]
    assert list(lines(finite)) == ["least squares"]
    assert len(lines(infinite)["least squares: infinite"].get_xdata()) == 1
    assert infinite.get_xlim() == finite.get_xlim()


@pytest.mark.parametrize(
    ("varied", "settings"),
    [
        ("noise_variance", noisy(2)),
        ("noise_variance", noisy(5)),
        ("dim", [(dim, 6, 1) for dim in (64, 1, 8)]),
    ],
)
def test_mse_against_what_differs(varied, settings):
    table = summary(settings=settings)
    largest = table[varied].max()
    table.loc[(table.estimator == "ridge") & (table[varied] == largest), "mse_per_dim"] = np.inf
    figure = mse_vs_setting(table, varied, [2, 8])
    assert_fits(figure, 3.5)
    for ax, distribution in zip(figure.axes, ["pool", "gaussian"], strict=True):
        rows = table[(table.distribution == distribution) & (table.M == 8)].sort_values(varied)
        model, dmmse = (rows[rows.estimator == name] for name in ("a", "dmmse"))
        assert_curve(ax, "a, $M = 8$", model[varied], model.mse_per_dim, model.replicate_sd)
        assert_curve(ax, "dMMSE, $M = 8$", dmmse[varied], dmmse.mse_per_dim, dmmse.pool_sd)
        assert list(lines(ax)["ridge: infinite"].get_xdata()) == [largest]
        assert_in_view(ax)


@pytest.mark.parametrize("estimators", [["ridge"], ["dmmse"], ["a" * 40, "b" * 40]])
def test_any_estimators_go_with_any_options(estimators):
    assert_fits(figures.mse_vs_k(by_k(estimators), [2, 8]), 5)
    assert_fits(figures.mse_vs_m(by_k(estimators), [1, 6]), 5)
    assert_fits(mse_vs_setting(summary(estimators, noisy(2)), "noise_variance", [2, 8]), 3.5)
