"""The seconds of the convergence curves, on made-up clocks."""

import numpy as np
import pytest

from ridgelab.solvers import kernels
from ridgelab.studies.solvers import clock
from ridgelab.studies.solvers.convergence import elapsed, excess_cost

MOST = {"gd": 4096, "sgd": 2048}
CURVE = ["condition_number", "solver", "schedule"]


def times(repeats=1):
    return elapsed(64, 4, [2.0, 300.0], 0.5, MOST, seed=0, repeats=repeats, threads=1)


def test_a_run_takes_its_fixed_cost_once_and_the_cost_of_each_step(monkeypatch):
    time = [0.0]

    def now(device):  # the reading that ends a measurement adds the fixed cost
        time[0] += 100
        return time[0]

    def steps(x, y, w, decay, rates, *_):
        time[0] += len(rates)

    monkeypatch.setattr(clock, "now", now)
    monkeypatch.setattr(kernels, "gd_steps", steps)
    monkeypatch.setattr(kernels, "sgd_steps", steps)
    table = times()
    assert table["seconds"].tolist() == (100 + table["steps"]).tolist()
    for _, curve in table[table["steps"] > 0].groupby(CURVE):
        assert curve["interpolated"].tolist() == [False, *[True] * (len(curve) - 2), False]


def test_no_curve_doubles_back_even_if_the_clock_is_all_noise(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(clock, "seconds", lambda call, device: rng.lognormal())
    table = times(repeats=3)
    assert table.eval("0 < q1 <= seconds <= q3").all()
    assert all(curve["seconds"].is_monotonic_increasing for _, curve in table.groupby(CURVE))


@pytest.mark.parametrize("number", [2.0, 300.0])
def test_every_point_of_a_curve_has_a_time_and_few_others_do(monkeypatch, number):
    monkeypatch.setattr(clock, "seconds", lambda call, device: 1.0)
    curves = excess_cost(64, 4, number, 0.5, MOST, runs=2, seed=0)
    timed = times().query("condition_number == @number and steps > 0")
    assert len(curves.merge(timed, on=[*CURVE, "steps"])) == len(curves) >= len(timed) - 1
    # The excess squares as the steps double, so a curve that ends early has been cut too soon.
    gd = curves[curves["solver"] == "gd"].iloc[-1]
    assert gd["excess"] / gd["initial"] < 1e-5
