"""The torch path that CUDA tensors take, against the NumPy path."""

import numpy as np
import pytest
import torch

from ridgelab.solvers import tensor_kernels
from ridgelab.solvers.problem import Options, make_problem
from ridgelab.solvers.solve import SOLVERS, solve

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def data(n, d):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, d))
    return x, x @ rng.standard_normal(d) + 0.1 * rng.standard_normal(n)


def in_torch(device, x, y, method, penalty=0.0, **options):
    x, y = (torch.tensor(values, device=device) for values in (x, y))
    if device == "cuda":
        solution = solve(x, y, method=method, penalty=penalty, **options)
    else:  # `solve` would hand CPU tensors to NumPy
        solution = SOLVERS[method](make_problem(x, y, penalty), Options(**options))
    assert solution.coefficients.device == x.device
    return solution


def assert_same(device, x, y, method, **options):
    found = in_torch(device, x, y, method, **options)
    expected = solve(x, y, method=method, **options)
    np.testing.assert_allclose(found.coefficients.cpu(), expected.coefficients, atol=1e-11)
    for name in ("converged", "steps", "rank"):
        assert getattr(found, name) == getattr(expected, name)


@pytest.mark.parametrize("device", DEVICES)
class TestSameAnswer:
    @pytest.mark.parametrize("method", SOLVERS)
    @pytest.mark.parametrize(("n", "d", "penalty"), [(90, 6, 0.0), (90, 6, 9.0), (4, 9, 2.0)])
    def test_regular(self, device, method, n, d, penalty):
        assert_same(device, *data(n, d), method, penalty=penalty, tolerance=0.05)

    @pytest.mark.parametrize("batch", [1, 5, 600])
    @pytest.mark.parametrize("penalty", [0.0, 9.0, 1e4])
    @pytest.mark.parametrize("step_size", [None, lambda t: 0.009 / (1 + t / 99)])
    def test_sgd_in_blocks(self, device, batch, penalty, step_size):
        options = {"steps": 1100 // batch + 3, "batch_size": batch, "step_size": step_size}
        assert_same(device, *data(90, 6), "sgd", penalty=penalty, tolerance=0, **options)

    @pytest.mark.parametrize("n", [3, 40])
    def test_singular(self, device, n):
        x, y = data(n, 4)
        x = np.c_[x, 3 * x[:, 1]]
        for method in ("qr", "svd"):
            assert_same(device, np.c_[x, np.zeros(n)], y, method)
        for method in ("inverse", "cholesky"):
            with pytest.raises(ValueError, match="singular"):
                in_torch(device, x, y, method)

    def test_failures(self, device):
        x, y = data(20, 3)
        with pytest.warns(RuntimeWarning, match="diverged"):
            assert not in_torch(device, x, y, "sgd", step_size=9.0).converged
        x[4, 1] = np.nan
        with pytest.raises(ValueError, match=r"x\[4, 1\]"):
            in_torch(device, x, y, "qr")


def test_loops_stay_on_their_device_and_never_wait_for_it():
    """A meta tensor has no values to wait for, and does not mix with a CPU tensor."""
    x, y, w, total = (
        torch.empty(shape, dtype=torch.float64, device="meta") for shape in [(9, 3), 9, 3, 3]
    )
    tensor_kernels.gd_steps(x, y, w, 0.1, np.full(4, 0.1))
    tensor_kernels.sgd_steps(x, y, w, 0.1, np.full(4, 0.1), np.zeros((4, 2), int), total)
    results = [*tensor_kernels.scan(x, y), *tensor_kernels.residual_pass(x, y, w, 1.0)]
    assert all(result.is_meta for result in results)
