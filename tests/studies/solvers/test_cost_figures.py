"""The figures of time against size, drawn from the committed tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from boxes import assert_tidy

from ridgelab.plots.theme import theme
from ridgelab.studies.solvers.figures import calls, cost

TIMINGS, EXPONENTS = (
    pd.read_csv(Path(__file__).parents[3] / f"results/solvers/{name}.csv")
    for name in ("timings", "exponents")
)


def test_each_law_has_its_three_curves_of_time_and_of_rate():
    with theme():
        figure = cost(TIMINGS, EXPONENTS)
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
        figure = cost(TIMINGS.query(rows), EXPONENTS)
    assert_tidy(figure)
    assert len(figure.axes) == count
    assert figure.axes[0].get_title().startswith(title)


@pytest.mark.parametrize("style", [(3.4, 8), (5, 18)])
def test_whole_calls_and_a_long_name_of_the_machine_fit(style):
    table = TIMINGS.assign(hardware="AMD Ryzen Threadripper PRO 7995WX 96-Cores $w/ Radeon$")
    with theme(*style):
        assert_tidy(calls(table))
        assert_tidy(cost(table, EXPONENTS))


@pytest.mark.parametrize("rows", ["fitted", "seconds > 0"])
def test_every_scale_has_two_labelled_powers_of_ten(rows):
    table = TIMINGS.query(rows)
    with theme():
        figures = calls(table), cost(table, EXPONENTS)
    for ax in (ax for figure in figures for ax in figure.axes):
        for axis in (ax.xaxis, ax.yaxis):
            low, high = axis.get_view_interval()
            assert sum(low <= tick <= high for tick in axis.get_majorticklocs()) >= 2
