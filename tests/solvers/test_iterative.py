"""Gradient descent and SGD: their updates, their stopping test and their warnings."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest

from ridgelab.solvers.descent import safe_gd_step
from ridgelab.solvers.iterative import ConvergenceWarning
from ridgelab.solvers.problem import make_problem
from ridgelab.solvers.solve import solve

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("method", ["gd", "sgd"])


def data(n=103, d=19, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, d))
    return x, x @ rng.standard_normal(d) + 0.3 * rng.standard_normal(n)


def naive(x, y, penalty, rates, batches):
    iterates = [np.zeros(x.shape[1])]
    for rate, rows in zip(rates, batches, strict=True):
        w = iterates[-1]
        gradient = x[rows].T @ (x[rows] @ w - y[rows]) / len(rows) + penalty / len(x) * w
        iterates.append(w - rate * gradient)
    return np.array(iterates[1:])


def error(x, y, w):
    fitted = x @ np.linalg.lstsq(x, y)[0]
    return np.linalg.norm(x @ w - fitted) / np.linalg.norm(fitted)


@pytest.mark.parametrize(("method", "batch"), [("gd", 1), ("sgd", 1), ("sgd", 7), ("sgd", 500)])
@pytest.mark.parametrize("penalty", [0, 20.0])
@pytest.mark.parametrize(
    "step_size",
    [
        0.02,
        lambda t: 0.02 / (1 + t),
        lambda t: 0.02 / math.sqrt(1 + t) if t else 0.01,
        lambda t: [0.02, 0.01][t % 2],
    ],
    ids=["constant", "vectorised", "scalar", "lookup"],
)
def test_steps_are_those_of_a_naive_loop(method, batch, penalty, step_size):
    x, y = data()
    rates = [step_size(t) if callable(step_size) else step_size for t in range(60)]
    rows = np.random.default_rng(3).integers(103, size=(60, batch))
    expected = naive(x, y, penalty, rates, rows if method == "sgd" else [np.arange(103)] * 60)
    options = {"steps": 60, "step_size": step_size, "batch_size": batch, "seed": 3}
    solution = solve(x, y, method=method, penalty=penalty, tolerance=0, **options)
    assert (solution.steps, solution.converged) == (60, False)
    np.testing.assert_allclose(solution.coefficients, expected[-1], atol=1e-13)


@both
@pytest.mark.parametrize("step_size", [None, lambda t: 0.03 / (1 + t / 500)])
def test_checking_for_convergence_does_not_change_the_path(method, step_size):
    x, y = data()
    stopped = solve(x, y, method=method, step_size=step_size, tolerance=0.01)
    again = solve(x, y, method=method, step_size=step_size, tolerance=0, steps=stopped.steps)
    np.testing.assert_allclose(stopped.coefficients, again.coefficients, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "tolerance", "batch"),
    [("gd", 1e-4, 1), ("gd", 1e-11, 1), ("sgd", 0.01, 1), ("sgd", 0.01, 16)],
)
def test_a_converged_run_is_within_its_tolerance(method, tolerance, batch):
    for seed in range(20):
        x, y = data(d=1 + seed, seed=seed)
        x = x + seed % 3  # correlates the columns
        solution = solve(x, y, method=method, tolerance=tolerance, batch_size=batch, steps=10**6)
        assert solution.converged
        assert error(x, y, solution.coefficients) <= 1.01 * tolerance


def test_noise_in_steep_directions_does_not_hide_an_error_in_flat_ones():
    rng = np.random.default_rng(0)
    verdicts = set()
    for _ in range(60):
        u, _, vt = np.linalg.svd(rng.standard_normal((100, 20)), full_matrices=False)
        sizes = np.r_[rng.uniform(0.5, 1, 17), 10 ** rng.uniform(-6, -2, 3)]
        signal = rng.standard_normal(20) * np.where(sizes < 0.5, 10 ** rng.uniform(-3, 0), 1)
        x, y = u * sizes @ vt, u @ signal + 0.01 * rng.standard_normal(100)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solution = solve(x, y, method="sgd", tolerance=0.01, steps=20_000)
        assert solution.converged == (error(x, y, solution.coefficients) <= 0.01)
        verdicts.add(solution.converged)
    assert verdicts == {True, False}


def test_gd_finds_the_minimum_norm_solution():
    x, y = data(8, 30)
    x[:, 0] = 0
    w = solve(x, y, method="gd").coefficients
    np.testing.assert_allclose(w, np.linalg.pinv(x) @ y, atol=1e-7)


def test_default_step_is_stable_and_not_timid():
    rng = np.random.default_rng(0)
    for _ in range(100):
        x, y = data(*rng.integers(1, 200, 2))
        x *= rng.lognormal(0, rng.uniform(0, 2), x.shape[1])
        assert 0.6 < safe_gd_step(make_problem(x, y)) * np.linalg.norm(x, 2) ** 2 / len(x) < 1.5


@both
@pytest.mark.parametrize("tolerance", [None, 0])
def test_divergence_is_reported(method, tolerance):
    with pytest.warns(ConvergenceWarning, match="diverged.*step size is too large") as caught:
        solution = solve(*data(), method=method, step_size=5.0, steps=5000, tolerance=tolerance)
    assert not solution.converged
    assert caught[0].filename == __file__


@both
def test_running_out_of_steps_is_reported(method):
    with pytest.warns(ConvergenceWarning, match="did not converge in 3 steps"):
        assert not solve(*data(), method=method, steps=3).converged


@both
def test_a_flat_valley_is_not_taken_for_the_minimum(method):
    """The gradient falls to 1e-9 of its first size while the slope is still entirely wrong."""
    t = np.linspace(-1, 1, 16)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        solve(np.c_[np.ones(16), 1 + 1e-7 * t], 20 + t / 5, method=method, steps=100_000)


@both
@pytest.mark.parametrize(("step_size", "failure"), [(0.01, "diverged"), (None, "did not converge")])
def test_unscaled_columns_are_named_as_the_cause(method, step_size, failure, shared):
    table = pd.read_csv(shared / "data/hard-fits/sgd_unscaled.csv")
    x, y = table[["area", "rooms"]].to_numpy(), table["price"].to_numpy()
    with pytest.warns(ConvergenceWarning, match=f"{failure}.*differ in scale.*standardise"):
        solution = solve(np.c_[np.ones(30), x], y, method=method, step_size=step_size, steps=10**4)
    assert not solution.converged
    standardised = np.c_[np.ones(30), (x - x.mean(0)) / x.std(0)]
    assert error(standardised, y, solve(standardised, y, method=method).coefficients) < 1e-3
