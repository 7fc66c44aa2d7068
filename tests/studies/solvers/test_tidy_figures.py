"""Nothing in the solver figures overlaps or is clipped, on a page or on a slide."""

from pathlib import Path

import pandas as pd
import pytest
from boxes import assert_tidy

from ridgelab.plots.theme import theme
from ridgelab.studies.solvers import figures
from ridgelab.studies.solvers import figures as solvers_map
from ridgelab.studies.solvers.fastest import fastest
from ridgelab.studies.solvers.paths import trace

RESULTS = Path(__file__).parents[3] / "results/solvers"
pytestmark = pytest.mark.parametrize("size", [(3.4, 8), (5, 18)])


def table(name):
    return pd.read_csv(RESULTS / f"{name}.csv")


def test_convergence(size):
    with theme(*size):
        assert_tidy(figures.convergence(table("convergence"), table("convergence_time")))


def test_unbiased(size):
    with theme(*size):
        assert_tidy(figures.unbiased(table("unbiased")))


@pytest.mark.parametrize("numbers", [[2, 20], [1], [1.5, 123456, 1e8]])
def test_paths(size, numbers):
    rows = trace(n=200, condition_numbers=numbers, gd_steps=20, sgd_steps=400, noise=0.5, seed=0)
    with theme(*size):
        assert_tidy(figures.paths(rows))


@pytest.mark.parametrize(
    "change",
    [
        lambda race: race,
        lambda race: race.head(race["solver"].nunique()),
        lambda race: race.query("accuracy > 0.01").replace(
            {"sgd": "a_solver_with_a_very_long_name"}
        ),
    ],
    ids=["default", "one cell", "long name"],
)
def test_map(size, change):
    race = change(table("race"))
    with theme(*size):
        figure = solvers_map.fastest(fastest(race), race)
        assert_tidy(figure)
        for ax in figure.axes:
            for text in ax.texts:
                x, y = text.get_position()
                box = text.get_window_extent().transformed(ax.transData.inverted())
                assert x - 0.5 < box.x0 < box.x1 < x + 0.5
                assert y - 0.5 < box.y0 < box.y1 < y + 0.5
