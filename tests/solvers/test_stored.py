"""A `Solution` that an earlier release pickled still opens, with all of today's attributes.

Each `solutions.pickle` was written by its release's own code. It holds a dict of the `CALLS`
below. A release that had `history=True` wrote a second dict after the first, with histories.
"""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

from ridgelab import solve
from ridgelab.solvers.problem import Solution

RELEASED = Path(__file__).parents[1] / "released"
X, Y = [[1, 0], [1, 1], [1, 2], [1, 3]], [1, 3, 5, 8]
CALLS = {"qr": {}, "gd": {"method": "gd", "steps": 3, "step_size": 0.1, "tolerance": 0}}


@pytest.mark.parametrize(
    ("release", "history"), [("be85d90", False), ("b5c9b5a", False), ("b5c9b5a", True)]
)
def test_a_stored_solution_equals_todays(release, history):
    with (RELEASED / release / "stored/solutions.pickle").open("rb") as file:
        stored = [pickle.load(file) for _ in range(1 + history)][-1]
    for name, options in CALLS.items():
        then, now = stored[name], solve(X, Y, history=history, **options)
        assert type(then) is Solution
        assert dataclasses.asdict(then).keys() == vars(now).keys()
        assert (then.converged, then.steps, then.rank) == (now.converged, now.steps, now.rank)
        np.testing.assert_allclose(then.coefficients, now.coefficients, rtol=1e-12)
        assert repr(then) == repr(now)
        if history:
            assert then.history.cost is None
            assert then.history.steps.tolist() == now.history.steps.tolist()
            np.testing.assert_allclose(
                then.history.coefficients, now.history.coefficients, rtol=1e-12
            )
        else:
            assert then.history is None
