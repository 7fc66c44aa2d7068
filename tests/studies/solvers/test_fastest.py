"""The race's search for steps, its rule for a tie, and the map."""

import numpy as np
import pandas as pd
import pytest

from ridgelab.studies.solvers import clock, race
from ridgelab.studies.solvers.fastest import fastest


def results(*cells, spread=0.01):
    """A race with a cell for each {solver: seconds, or the outcome of one that has none}."""
    rows = [
        {"n": n, "d": 1, "condition_number": 2.0, "accuracy": 0.1, "solver": solver}
        | ({"outcome": time} if isinstance(time, str) else {"outcome": "reached", "seconds": time})
        for n, cell in enumerate(cells, 2)
        for solver, time in cell.items()
    ]
    table = pd.DataFrame(rows)
    return table.assign(q1=table["seconds"] * (1 - spread), q3=table["seconds"] * (1 + spread))


RACE = [
    {"inverse": 1.0, "cholesky": 1.25, "qr": 1.26, "gd": "gave up"},
    {"inverse": 4.0, "cholesky": 2.0, "svd": 2.4, "sgd": 1.95},
    {"cholesky": 3.0, "gd": 1.0, "inverse": "not run"},
    {"cholesky": 3.0, "inverse": "not run", "sgd": "gave up"},
    {"cholesky": 1.1, "lu": 1.0, "inverse": "not run"},
]


@pytest.mark.parametrize("spread", [0, 0.5])
def test_a_tie_depends_on_the_medians_alone(spread):
    table = fastest(results(*RACE, spread=spread))
    assert table[["family", "leaders", "leading_families", "tie", "walkover"]].values.tolist() == [
        ["normal", "inverse+cholesky", "normal", True, False],
        ["sgd", "sgd+cholesky+svd", "normal+orthogonal+sgd", True, False],
        ["gd", "gd", "gd", False, False],
        ["normal", "cholesky", "normal", False, True],
        ["lu", "lu+cholesky", "normal+lu", True, True],
    ]


def test_the_two_least_medians_and_whether_their_quartiles_part():
    table = fastest(results(*RACE, spread=0.1)).fillna({"runner_up": "", "runner_up_seconds": 0})
    assert table.loc[:, "solver":"clear"].values.tolist() == [
        ["inverse", 1.0, "cholesky", 1.25, True],
        ["sgd", 1.95, "cholesky", 2.0, False],
        ["gd", 1.0, "cholesky", 3.0, True],
        ["cholesky", 3.0, "", 0, True],
        ["lu", 1.0, "cholesky", 1.1, False],
    ]


@pytest.mark.parametrize("first", [1, 7, 5000, 20_000])
def test_the_search_finds_any_steps_that_fit_the_limit_from_any_start(first):
    for needed in [*range(1, 50), *range(50, 9900, 97)]:
        found = race.fewest_steps(lambda k, m=needed: (float(k < m), 1 + k / 100), 0.5, 100, first)
        assert needed <= found <= 1.25 * needed


def test_a_lost_cause_takes_little_more_than_the_limit():
    for limit in np.geomspace(50, 1e6, 40):
        spent = {}

        def attempt(steps, spent=spent):
            spent[steps] = 1 + steps / 100
            return 1.0, spent[steps]

        assert race.fewest_steps(attempt, 0.5, limit) is None
        assert limit < max(spent.values()) <= 1.25 * limit
        assert sum(spent.values()) < 2.6 * limit  # doubling would take up to 4 times


def test_a_solver_that_would_tie_is_not_given_up(monkeypatch):
    """On a made-up clock, gradient descent needs 1.2 times as long as a direct solve."""
    time, real = [0.0], race.solve
    options = {"noise": 0.5, "seed": 0, "repeats": 1, "threads": 1, "memory": 0, "device": "cpu"}

    def solve(x, y, method, steps=None, **_):
        time[0] += 1.0 if method == "cholesky" else 1.15 + steps / 1000
        return real(x, y if method == "cholesky" or steps >= 50 else 0 * y)

    monkeypatch.setattr(clock, "now", lambda device: time[0])
    monkeypatch.setattr(race, "solve", solve)
    table = race.race([(20, 2)], ["cholesky", "gd"], [0.1], [2, 9], max_operations=1e9, **options)
    assert fastest(table)["leaders"].tolist() == ["cholesky+gd"] * 2
