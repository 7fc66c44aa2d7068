"""What every registered solver must do."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Ridge

import ridgelab
from ridgelab.solvers.solve import SOLVERS, solve

pytestmark = pytest.mark.filterwarnings("error")
every_method = pytest.mark.parametrize("method", SOLVERS)


def data(n=203, d=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, d))
    return x, x @ rng.standard_normal(d) + 0.1 * rng.standard_normal(n)


def assert_close(method, w, expected):
    tolerance = {"gd": 1e-7, "sgd": 3e-3}.get(method, 1e-12)
    assert np.linalg.norm(np.asarray(w) - expected) <= tolerance * np.linalg.norm(expected)


def exact(x, y, penalty):
    """Gauss-Jordan elimination on the normal equations, in rational arithmetic."""
    x, y = (np.vectorize(Fraction)(values) for values in (x, y))
    d = x.shape[1]
    system = np.c_[x.T @ x + Fraction(penalty) * np.eye(d, dtype=object), x.T @ y]
    for i in range(d):
        row = system[i] / system[i, i]
        system -= np.outer(system[:, i], row)
        system[i] = row
    return system[:, -1].astype(float)


@every_method
@pytest.mark.parametrize("penalty", [0, 30.0])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (7, 1), (41, 3), (62, 6)])
def test_matches_exact_arithmetic(method, penalty, n, d):
    x, y = data(n, d)
    solution = solve(x, y, method=method, penalty=penalty)
    assert solution.converged is True
    assert solution.coefficients.shape == (d,)
    assert_close(method, solution.coefficients, exact(x, y, penalty))


@every_method
@pytest.mark.parametrize(("n", "d"), [(300, 37), (2303, 3), (6, 20)])
def test_penalty_is_scikit_learns_alpha(method, n, d):
    x, y = data(n, d)
    peer = Ridge(alpha=5.0, fit_intercept=False, solver="svd").fit(x, y)
    assert_close(method, solve(x, y, method=method, penalty=5.0).coefficients, peer.coef_)


@every_method
@pytest.mark.parametrize("seed", range(4))
def test_answer_follows_a_rotation_and_a_change_of_units(method, seed):
    x, y = data(seed=seed)
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.standard_normal((5, 5)))[0]
    a, b = 10.0 ** rng.uniform(-20, 20, 2)
    w = solve(a * x @ rotation, b * y, method=method).coefficients
    assert_close(method, rotation @ w * a / b, np.linalg.lstsq(x, y)[0])


@every_method
def test_zero_target_gives_zero(method):
    x, y = data()
    solution = solve(x, 0 * y, method=method)
    assert solution.converged
    assert not solution.coefficients.any()


@every_method
def test_layout_does_not_matter_and_input_is_left_alone(method):
    x, y = data()
    expected = solve(x, y, method=method).coefficients
    for other in [
        (np.asfortranarray(x), y[:, None]),
        (np.repeat(x, 2, axis=1)[:, ::2], np.repeat(y, 2)[::2]),
        (pd.DataFrame(x), pd.Series(y)),
        (x.tolist(), y.tolist()),
        (x.astype(">f8"), torch.tensor(y)),
    ]:
        np.testing.assert_array_equal(solve(*other, method=method).coefficients, expected)
    for given, original in zip((x, y), data(), strict=True):
        np.testing.assert_array_equal(given, original)


@every_method
def test_result_is_of_the_kind_of_x(method):
    x, y = data()
    x = np.round(8 * x)  # exact in each dtype
    expected = solve(x, y, method=method).coefficients
    for given, dtype in [
        (x.astype(np.float32), np.float32),
        (x.astype(int), np.float64),
        (torch.tensor(x, requires_grad=True), torch.float64),
        (torch.tensor(x).float(), torch.float32),
        (torch.tensor(x).bfloat16(), torch.float64),
    ]:
        w = solve(given, y, method=method).coefficients
        assert (type(w), w.dtype) == (type(given), dtype)
        np.testing.assert_allclose(w, expected, rtol=1e-7)


@every_method
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("row", [0, 101, 202])
def test_refuses_values_that_are_not_finite(method, bad, row):
    x, y = data()
    with pytest.raises(ValueError, match=rf"y\[{row}\]"):
        solve(x, np.where(np.arange(203) == row, bad, y), method=method)
    x[row, 3], y[row] = bad, 0
    with pytest.raises(ValueError, match=rf"x\[{row}, 3\]"):
        solve(x, y, method=method)


@every_method
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units_are_solved_or_refused(method, scale):
    x, y = data()
    try:
        w = solve(x * scale, y, method=method).coefficients
    except ValueError as error:
        refusal = str(error)
    else:
        assert_close(method, w * scale, np.linalg.lstsq(x, y)[0])
        return
    assert 'use method="qr"' in refusal
    assert method not in ("qr", "svd")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "unknown"}, "one of inverse, cholesky"),
        ({"x": np.ones(203)}, r"x\[:, None\]"),
        ({"x": np.ones((0, 2))}, "shape"),
        ({"x": np.ones((203, 0))}, "shape"),
        ({"x": 1.0}, "shape"),
        ({"x": [[10**400]]}, "too large"),
        ({"x": [[1, 2], [3]]}, "x must be a dense array"),
        ({"x": np.full((203, 2), "1")}, "real numbers"),
        ({"x": np.ones((203, 2), complex)}, "real numbers"),
        ({"x": torch.ones(203, 2).to_sparse()}, "dense tensor"),
        ({"x": np.ma.masked_less(data()[0], 0)}, "masked"),
        ({"x": data()[0] * 1e-200, "y": data()[1] * 1e200}, "overflow"),
        ({"x": torch.ones(203, 2), "y": torch.ones(203, device="meta")}, "device"),
        ({"y": np.ones(7)}, r"y must have shape \(203,\)"),
        ({"y": np.ones((203, 2))}, "y must have shape"),
        ({"penalty": -1}, "penalty"),
        ({"penalty": np.nan}, "penalty"),
        ({"penalty": "1"}, "penalty"),
        ({"steps": 0}, "steps"),
        ({"steps": 2.5}, "steps"),
        ({"steps": True}, "steps"),
        ({"step_size": 0}, "step_size"),
        ({"tolerance": -1e-3}, "tolerance"),
        ({"batch_size": 0}, "batch_size"),
        ({"seed": -1}, "seed"),
        ({"method": "gd", "step_size": lambda t: 0.1 - t}, "-0.9 at step 1"),
        ({"method": "gd", "step_size": lambda t: 1 / t}, "inf at step 0"),
        ({"method": "gd", "step_size": lambda t: 1 / float(t)}, "divides by zero"),
        ({"method": "sgd", "step_size": lambda t: [0.1, 0.2]}, "one size for each step"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        solve(**dict(zip("xy", data(), strict=True)) | change)


def test_arrays_do_not_import_torch():
    code = "import sys, ridgelab; ridgelab.solve([[1]], [2]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(ridgelab.__path__[0]).parent, check=True)
