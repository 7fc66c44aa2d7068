"""The table of paths against closed forms, and its figure against the table."""

import numpy as np
import pytest
from drawn import assert_in_view, lines
from matplotlib.contour import ContourSet

from ridgelab.plots.theme import theme
from ridgelab.studies.solvers.figures import paths
from ridgelab.studies.solvers.paths import correlated_pair, trace

SETTING = {"n": 50, "gd_steps": 12, "sgd_steps": 80, "noise": 0.5, "seed": 1}


def cost(x, y, w):
    return ((w @ x.T - y) ** 2).mean(-1) / 2


@pytest.mark.parametrize("number", [1, 2, 20, 1e4])
def test_the_table_follows_theory(number):
    table = trace(condition_numbers=[number], **SETTING)
    x, y = correlated_pair(1, 50, number, 0.5)
    best, first = np.linalg.lstsq(x, y)[0], table.iloc[0]
    assert np.linalg.cond(x) ** 2 == pytest.approx(number)
    assert first[["best_w1", "best_w2"]].tolist() == pytest.approx(best, abs=1e-6)
    a = (x.T @ x / 50)[np.triu_indices(2)]
    assert first[["a11", "a12", "a22"]].tolist() == pytest.approx(a, abs=1e-6)
    excess = cost(x, y, table[["w1", "w2"]].to_numpy()) - cost(x, y, best)
    np.testing.assert_allclose(table["excess"], excess, atol=1e-5)

    # The best constant step shrinks the error by (κ − 1) / (κ + 1) in both directions.
    gd, sgd = (table[table["solver"] == name] for name in ("gd", "sgd"))
    expected = first["excess"] * ((number - 1) / (number + 1)) ** (2 * np.arange(13))
    np.testing.assert_allclose(gd["excess"], expected, rtol=1e-8, atol=1e-16)

    iterates = [np.zeros(2)]
    for i in np.random.default_rng(1).integers(50, size=80):
        w = iterates[-1]
        iterates.append(w - (x[i] @ w - y[i]) * x[i] / (x**2).sum(1).max())
    np.testing.assert_allclose(sgd[["w1", "w2"]], iterates, atol=1e-6)


def test_a_panel_does_not_depend_on_the_others():
    both = trace(condition_numbers=[3, 7], **SETTING).query("condition_number == 7")
    assert both.reset_index(drop=True).equals(trace(condition_numbers=[7], **SETTING))


def test_the_figure_draws_the_table_over_level_sets_of_the_true_cost():
    table = trace(condition_numbers=[2, 20, 100], **SETTING)
    with theme():
        figure = paths(table)
    for ax, (number, part) in zip(figure.axes, table.groupby("condition_number"), strict=True):
        x, y = correlated_pair(1, 50, number, 0.5)
        best, drawn = np.linalg.lstsq(x, y)[0], lines(ax)
        for solver, label in {"gd": "gradient descent, 12 steps", "sgd": "SGD, 80 steps"}.items():
            path = part[part["solver"] == solver]
            np.testing.assert_array_equal(drawn[label].get_xydata(), path[["w1", "w2"]])
        assert drawn["start"].get_xydata().tolist() == [[0, 0]]
        np.testing.assert_allclose(drawn["minimum"].get_xydata(), [best], atol=1e-6)
        assert_in_view(ax)
        assert ax.get_aspect() == 1

        [contours] = ax.findobj(ContourSet)
        assert len(contours.get_paths()) >= 4
        for ring, contour in enumerate(contours.get_paths(), 1):
            excess = cost(x, y, contour.vertices) - cost(x, y, best)
            np.testing.assert_allclose(excess, part["excess"].iloc[0] * (ring / 4) ** 2, rtol=0.01)
