"""What the solver figures show, and that nothing in them overlaps, on a page or on a slide."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from boxes import assert_tidy
from drawn import without_layout
from matplotlib.colors import to_hex
from matplotlib.image import imread

from ridgelab.plots.theme import theme, to_bytes
from ridgelab.studies.solvers import figures
from ridgelab.studies.solvers.fastest import fastest
from ridgelab.studies.solvers.paths import trace

PAPER, SLIDE = (3.4, 8), (5, 18)


def stored(name):
    return pd.read_csv(Path(__file__).parents[3] / f"results/solvers/{name}.csv")


TIMINGS, EXPONENTS, RACE = map(stored, ["timings", "exponents", "race"])
LONG_MACHINE = TIMINGS.assign(hardware="AMD Ryzen Threadripper PRO 7995WX 96-Cores $w/ Radeon$")


def test_each_law_has_its_three_curves_of_time_and_of_rate():
    with theme():
        figure = figures.cost(LONG_MACHINE, EXPONENTS)
    assert_tidy(figure)
    times, rates = np.reshape(figure.axes, (2, 3))
    for solver, above, below in zip(["cholesky", "gd", "sgd"], times, rates, strict=True):
        rows = TIMINGS[(TIMINGS.solver == solver) & (TIMINGS.stage != "total")]
        for ax, column in [(above, "seconds"), (below, "operations_per_second")]:
            drawn = [line.get_ydata() for line in ax.lines if line.get_linestyle() == "-"]
            assert len(drawn) == 3
            np.testing.assert_allclose(np.concatenate(drawn), rows[column], rtol=1e-3)
        powers = EXPONENTS.measured[(EXPONENTS.solver == solver) & (EXPONENTS.stage != "total")]
        labels = [text.get_text().replace("−", "-") for text in below.get_legend().get_texts()]
        shown = [float(label.split()[-1]) for label in labels]
        assert shown == pytest.approx(powers.tolist(), abs=0.0051)


@pytest.mark.parametrize(
    ("rows", "title", "count"),
    [
        ("solver == 'sgd' and stage == 'total'", "SGD", 2),
        ("solver == 'qr'", "Direct", 2),
    ],
)
def test_sweeps_that_time_no_stage_are_still_drawn(rows, title, count):
    with theme():
        figure = figures.cost(TIMINGS.query(rows), EXPONENTS)
    assert_tidy(figure)
    assert len(figure.axes) == count
    assert figure.axes[0].get_title().startswith(title)


@pytest.mark.parametrize("rows", ["fitted", "seconds > 0"])
def test_every_scale_has_two_labelled_powers_of_ten(rows):
    table = TIMINGS.query(rows)
    with theme(), without_layout():
        drawn = figures.calls(table), figures.cost(table, EXPONENTS)
    for ax in (ax for figure in drawn for ax in figure.axes):
        for axis in (ax.xaxis, ax.yaxis):
            low, high = axis.get_view_interval()
            assert sum(low <= tick <= high for tick in axis.get_majorticklocs()) >= 2


FIGURES = {
    "cost": lambda: figures.cost(LONG_MACHINE, EXPONENTS),
    "calls": lambda: figures.calls(LONG_MACHINE),
    "convergence": lambda: figures.convergence(stored("convergence"), stored("convergence_time")),
    "unbiased": lambda: figures.unbiased(stored("unbiased")),
}


@pytest.mark.parametrize(
    ("name", "style"),
    # The test of the laws checks `cost` on a page.
    [*((name, PAPER) for name in FIGURES if name != "cost"), *((name, SLIDE) for name in FIGURES)],
)
def test_a_figure_is_tidy(name, style):
    with theme(*style):
        assert_tidy(FIGURES[name]())


@pytest.mark.parametrize(
    ("numbers", "style"), [([2, 20], PAPER), ([1], SLIDE), ([1.5, 123456, 1e8], SLIDE)]
)
def test_paths_are_tidy(numbers, style):
    rows = trace(n=200, condition_numbers=numbers, gd_steps=20, sgd_steps=400, noise=0.5, seed=0)
    with theme(*style):
        assert_tidy(figures.paths(rows))


@pytest.mark.parametrize(
    ("race", "style"),
    [
        (RACE, PAPER),
        (RACE, SLIDE),
        (RACE.head(RACE["solver"].nunique()), SLIDE),
        (RACE.query("accuracy > 0.01").replace({"sgd": "a_solver_with_a_very_long_name"}), PAPER),
    ],
    ids=["page", "slide", "one cell", "long name"],
)
def test_the_map_is_tidy_and_each_text_is_inside_its_cell(race, style):
    with theme(*style):
        figure = figures.fastest(fastest(race), race)
        assert_tidy(figure)
        for ax in figure.axes:
            for text in ax.texts:
                x, y = text.get_position()
                box = text.get_window_extent().transformed(ax.transData.inverted())
                assert x - 0.5 < box.x0 < box.x1 < x + 0.5
                assert y - 0.5 < box.y0 < box.y1 < y + 0.5


def test_a_cell_of_the_map_names_its_winner_over_the_colour_of_each_leading_family():
    winners = pd.DataFrame(
        [
            ("inverse", 1.0, "normal", True, False),
            ("sgd", 1.95, "normal+orthogonal+sgd", True, False),
            ("gd", 1.0, "gd", False, False),
            ("cholesky", 3.0, "normal", False, True),
            ("lu", 1.0, "normal+lu", True, True),
        ],
        columns=["solver", "seconds", "leading_families", "tie", "walkover"],
    ).assign(n=range(1, 6), d=1, condition_number=1, accuracy=0.1, tie_factor=1.25)
    solvers = pd.DataFrame({"solver": ["inverse", "cholesky", "qr", "svd", "gd", "sgd", "lu"]})
    with theme():
        figure = figures.fastest(winners, winners.drop(columns="solver").merge(solvers, "cross"))
        image = imread(io.BytesIO(to_bytes(figure, ".png")))
    [ax], [legend] = figure.axes, figure.legends
    entries = zip(legend.legend_handles, legend.get_texts(), strict=True)
    names = {
        to_hex(key.get_facecolor()): " ".join(text.get_text().split()) for key, text in entries
    }

    def colours_in(row):
        points = ax.transData.transform([(x, row + 0.9) for x in (0.1, 0.4, 0.6, 0.9)]).astype(int)
        return list(dict.fromkeys(names[to_hex(image[-y, x])] for x, y in points))

    normal, orthogonal = "normal equations: inverse, cholesky", "orthogonal factorisations: qr, svd"
    assert list(map(colours_in, range(5))) == [
        [normal],
        [normal, orthogonal, "SGD"],
        ["gradient descent"],
        [normal],
        [normal, "lu"],
    ]
    texts = [text.get_text() for text in ax.texts]
    assert texts == ["tie\n1 s", "tie\n1.9 s", "gd\n1 s", "cholesky\n3 s*", "tie\n1 s*"]
    assert not ax.yaxis_inverted()
