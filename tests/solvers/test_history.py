"""`solve(..., history=True)`, against a naive loop and against the same call without it."""

import math
import re
import tracemalloc
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from ridgelab import solve
from ridgelab.solvers.iterative import ConvergenceWarning
from ridgelab.solvers.problem import Options, make_problem
from ridgelab.solvers.solve import SOLVERS

both = pytest.mark.parametrize("method", ["gd", "sgd"])


def data(n=61, d=19, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, d))
    return x, x @ rng.standard_normal(d) + 0.3 * rng.standard_normal(n)


def naive(x, y, penalty, rates, batches):
    iterates = [np.zeros(x.shape[1])]
    for rate, rows in zip(rates, batches, strict=True):
        w = iterates[-1]
        gradient = x[rows].T @ (x[rows] @ w - y[rows]) / len(rows) + penalty / len(x) * w
        iterates.append(w - rate * gradient)
    return np.array(iterates)


@pytest.mark.parametrize(("method", "batch"), [("gd", 1), ("sgd", 1), ("sgd", 7)])
@pytest.mark.parametrize(
    ("penalty", "step_size"),
    [(0, 0.002), (20.0, lambda t: 0.02 / (1 + t)), (20.0, lambda t: 0.02 / math.sqrt(1 + t))],
)
def test_rows_are_the_iterates_of_a_naive_loop(method, batch, penalty, step_size):
    x, y = data()
    rates = [step_size(t) if callable(step_size) else step_size for t in range(1101)]
    rows = np.random.default_rng(3).integers(61, size=(1101, batch))
    expected = naive(x, y, penalty, rates, rows if method == "sgd" else [np.arange(61)] * 1101)
    options = {"steps": 1101, "step_size": step_size, "batch_size": batch, "seed": 3}
    history = solve(
        x, y, method=method, penalty=penalty, tolerance=0, history=True, **options
    ).history
    assert history.steps.tolist() == [*range(1024), *range(1024, 1101, 2), 1101]
    np.testing.assert_allclose(history.coefficients, expected[history.steps], atol=1e-12)


@cache
def sums_of_default_sgd_iterates():
    """Row k is the sum of the first k iterates. A shorter run draws the same first rows."""
    x, y = data(d=3)
    rate, w, iterates = 1 / (x**2).sum(1).max(), np.zeros(3), [np.zeros(3)]
    for i in np.random.default_rng(0).integers(61, size=40_001).tolist():
        w = w - rate * (x[i] @ w - y[i]) * x[i]
        iterates.append(w)
    return np.cumsum(iterates, axis=0, dtype=np.longdouble)


@pytest.mark.parametrize(
    ("steps", "tolerance"), [(1, 0), (2, 0), (7, 0), (40_001, 0), (40_001, 0.01)]
)
def test_default_sgd_and_its_rows_are_means_of_the_last_half(steps, tolerance):
    options = {"method": "sgd", "steps": steps, "tolerance": tolerance}
    history = solve(*data(d=3), history=True, **options).history
    sums, k = sums_of_default_sgd_iterates(), history.steps
    expected = ((sums[k] - sums[k // 2]) / np.maximum(k - k // 2, 1)[:, None]).astype(float)
    np.testing.assert_allclose(history.coefficients, expected, atol=1e-11)
    np.testing.assert_allclose(solve(*data(d=3), **options).coefficients, expected[-1], atol=1e-12)


@pytest.mark.filterwarnings("ignore::ridgelab.solvers.iterative.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(60))
def test_asking_changes_no_bit_of_the_answer(seed):
    rng = np.random.default_rng(seed)
    x, y = data(*rng.integers(1, 90, 2), seed)
    choices = {
        "method": ["gd", "sgd", "sgd"],
        "penalty": [0, 3.0],
        "steps": [1, 50, 1025, 20_011],
        "step_size": [None, None, 0.003, 5.0, lambda t: 1 / (150 + t)],
        "tolerance": [None, 0, 0.1],
        "batch_size": [1, 1, 6],
    }
    options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    plain, recorded = solve(x, y, **options), solve(x, y, history=True, **options)
    steps, rows = recorded.history.steps, recorded.history.coefficients
    assert plain.history is None
    assert (recorded.steps, recorded.converged) == (plain.steps, plain.converged)
    assert recorded.coefficients.tobytes() == plain.coefficients.tobytes() == rows[-1].tobytes()
    assert (steps[0], steps[-1], rows.shape) == (0, plain.steps, (len(steps), x.shape[1]))
    assert (np.diff(steps) > 0).all()
    assert not rows[0].any()


@both
def test_the_schedule_is_asked_the_same_questions(method):
    def questions(history):
        asked = []

        def schedule(t):
            asked.append(t.tolist())
            return 0.01

        solve(*data(), method=method, step_size=schedule, steps=99, tolerance=0, history=history)
        return asked

    assert questions(True) == questions(False) == [list(range(99))]


def test_millions_of_steps_take_the_stated_spacing_and_little_memory():
    x, y = data(d=4)
    solve(x, y, method="sgd", steps=2, tolerance=0)  # compiles, which takes memory of its own
    tracemalloc.start()
    history = solve(x, y, method="sgd", steps=2**22 + 5, tolerance=0, history=True).history
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    doublings = [k for i in range(1, 13) for k in range(512 * 2**i, 1024 * 2**i, 2**i)]
    assert history.steps.tolist() == [*range(1024), *doublings, 2**22, 2**22 + 5]
    assert peak < 8e6  # every iterate would take 134 MB


@pytest.mark.parametrize("method", ["inverse", "cholesky", "qr", "svd"])
def test_a_direct_method_has_one_row_which_is_a_copy_of_its_answer(method):
    solution = solve(*data(), method=method, history=True)
    assert solution.history.steps.tolist() == [0]
    assert solution.history.coefficients.tolist() == [solution.coefficients.tolist()]
    assert not np.shares_memory(solution.history.coefficients, solution.coefficients)


@pytest.mark.parametrize("method", ["gd", "sgd", "qr"])
@pytest.mark.parametrize("convert", [np.float32, torch.tensor, lambda a: torch.tensor(a).float()])
def test_rows_are_of_the_same_kind_as_the_answer(method, convert):
    x, y = map(convert, data())
    solution = solve(x, y, method=method, steps=9, tolerance=0, history=True)
    rows = solution.history.coefficients
    assert (type(rows), rows.dtype) == (type(x), x.dtype)
    assert (rows[-1] == solution.coefficients).all()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("method", "batch"), [("gd", 1), ("sgd", 1), ("sgd", 5)])
@pytest.mark.parametrize("step_size", [None, 0.01])
def test_the_tensor_kernels_give_the_same_history(monkeypatch, device, method, batch, step_size):
    # With fewer recorded steps there are fewer calls of torch, and more steps between two of them.
    monkeypatch.setattr("ridgelab.solvers.iterative.HISTORY_DIGITS", 4)
    x, y = data(d=5)
    options = {"steps": 1040, "step_size": step_size, "batch_size": batch, "tolerance": 0}
    expected = solve(x, y, method=method, penalty=2.0, history=True, **options).history
    # `solve` would hand CPU tensors to NumPy.
    problem = make_problem(torch.tensor(x, device=device), torch.tensor(y, device=device), 2.0)
    plain, found = (SOLVERS[method](problem, Options(**options, history=h)) for h in (False, True))
    assert torch.equal(found.coefficients, plain.coefficients)
    assert found.history.coefficients.device == problem.x.device
    assert found.history.steps.tolist() == expected.steps.tolist()
    np.testing.assert_allclose(found.history.coefficients.cpu(), expected.coefficients, atol=1e-11)


@both
def test_a_run_that_diverges_shows_how_and_warns_once(method):
    with warnings.catch_warnings(record=True, action="always") as caught:
        solution = solve(*data(), method=method, step_size=5.0, steps=5000, history=True)
    assert [(each.category, each.filename) for each in caught] == [(ConvergenceWarning, __file__)]
    sizes = np.linalg.norm(solution.history.coefficients[:9], axis=1)
    assert sizes[8] > 1000 * sizes[1] > 0


@pytest.mark.parametrize("value", [10, "all", None])
def test_history_is_true_or_false(value):
    with pytest.raises(ValueError, match="history must be True or False"):
        solve(*data(), method="gd", history=value)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["gd", "sgd", "qr"])
@pytest.mark.parametrize("shape", [(61, 19), (5, 19), (61, 1)])
@pytest.mark.parametrize("penalty", [0, 20.0])
@pytest.mark.parametrize("device", [None, "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_cost_is_that_of_each_row(method, shape, penalty, device):
    x, y = data(*shape)
    given = [torch.tensor(each, device=device) for each in (x, y)] if device else (x, y)
    history = solve(*given, method=method, penalty=penalty, steps=40, history=True).history
    rows = np.array(history.coefficients.tolist())
    expected = [(np.sum((x @ w - y) ** 2) + penalty * w @ w) / (2 * len(x)) for w in rows]
    # A residual is rounded in proportion to y, however small it is, so compare the roots.
    rounding = 1e-13 * np.abs(y).max()
    np.testing.assert_allclose(np.sqrt(history.cost), np.sqrt(expected), 1e-12, rounding)


def test_torch_gives_the_same_costs_as_numpy():
    x, y = data()
    many = np.random.default_rng(1).standard_normal((30, 19))
    costs = make_problem(torch.tensor(x), torch.tensor(y), 2.0).costs(torch.tensor(many))
    np.testing.assert_allclose(costs, make_problem(x, y, 2.0).costs(many), rtol=1e-12)


def test_the_docs_script_draws_convergence(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    blocks = re.findall("```python\n(.*?)```", (root / "docs/api.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    exec(next(block for block in blocks if "convergence.png" in block), names := {})
    descent, stochastic = (line.get_ydata() for line in names["plt"].gca().lines)
    names["plt"].close()
    assert (np.diff(descent) < 0).all()
    assert 0 < descent[-1] < stochastic[-1] < stochastic[0] / 100
