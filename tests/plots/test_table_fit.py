"""The figure of a user's table, and the rows that it is drawn from."""

import numpy as np
import pytest
from boxes import assert_tidy
from drawn import without_layout

from ridgelab import files
from ridgelab.plots.table_fit import plot_table
from ridgelab.plots.theme import theme
from ridgelab.polynomial.cross_validation import cross_validate
from ridgelab.user_table.fit import degree_rows, fit_table, fitted_rows
from ridgelab.user_table.read import UserTable

pytestmark = pytest.mark.filterwarnings("ignore:.*do not determine")
PAPER, SLIDE = (3.4, 8), (5, 18)
LONG = ["Atmospheric_concentration_ppmv", "Mean annual temperature in $°C"]


def table_of(features, target="y", rows=30, levels=1000, origins=()):
    rng = np.random.default_rng(0)
    x = 1900.0 + rng.integers(0, levels, (rows, len(features)))
    y = (x.sum(axis=1) - 2000) ** 2 + rng.normal(0, 20 * levels, rows)
    return UserTable(features, target, x, y, np.arange(2, rows + 2), 0, dict(origins))


def first_panel(table, degree, penalty, folder):
    """The fit and its panel, drawn from a file as the workflow draws it."""
    fit = fit_table(table, degree, penalty, True)
    files.write(folder / "table_a_fitted.csv", fitted_rows(table, fit))
    with theme(), without_layout():
        return fit, plot_table(files.read(folder / "table_a_fitted.csv")).axes[0]


def test_the_band_is_the_prediction_interval_whatever_the_columns_are_named(tmp_path):
    fit, ax = first_panel(table_of(["low"], "no_interval"), 2, 0, tmp_path)
    x, y = ax.collections[0].get_paths()[0].vertices.T
    low, high = fit.interval(x)
    assert ((y == low) | (y == high)).all()
    assert min((y == low).sum(), (y == high).sum()) >= 200
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("low", "no_interval")


@pytest.mark.parametrize("table", [table_of(["a", "b"]), table_of(["a"], levels=2)])
def test_each_row_has_a_bar_where_there_can_be_no_band(table, tmp_path):
    fit, ax = first_panel(table, 2, 0, tmp_path)
    bars = [tuple(segment[:, 1]) for segment in ax.collections[0].get_segments()]
    assert sorted(bars) == sorted(zip(*fit.interval(table.x), strict=True))


@pytest.mark.parametrize(
    ("rows", "penalty", "reason"), [(30, 1, "penalty"), (3, 0, "too few rows")]
)
def test_a_figure_with_no_interval_says_why(rows, penalty, reason, tmp_path):
    _, ax = first_panel(table_of(["a"], rows=rows), 2, penalty, tmp_path)
    assert not ax.collections
    assert f"no interval: {reason}" in ax.get_title()


def test_an_axis_of_dates_names_its_origin(tmp_path):
    _, ax = first_panel(table_of(["day"], origins={"day": "2024-01-01"}), 1, 0, tmp_path)
    assert ax.get_xlabel() == "day (days since 2024-01-01)"


@pytest.mark.parametrize(
    ("table", "penalty", "validated", "styles"),
    [
        (table_of(["x"]), 0, True, [PAPER]),
        (
            table_of(LONG[:1], LONG[1], origins={LONG[0]: "2024-01-01T12:00:00"}),
            1,
            True,
            [PAPER, SLIDE],
        ),
        (table_of([LONG[1], "b"], LONG[0]), 0, True, [SLIDE]),
        (table_of(LONG[1:], LONG[0]), 0, False, [SLIDE]),
    ],
)
def test_nothing_overlaps_or_is_clipped(table, penalty, validated, styles):
    validation = cross_validate(table.x, table.y, penalty=penalty)
    fits = [fit_table(table, degree, penalty, True) for degree in validation.degrees]
    degrees = degree_rows(validation, fits) if validated else None
    for style in styles:
        with theme(*style):
            assert_tidy(plot_table(fitted_rows(table, fits[2]), degrees))
