"""Rank, conditioning and the minimum-norm solution."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from ridgelab.polynomial.exact import solve_exactly
from ridgelab.solvers.solve import solve

stable = pytest.mark.parametrize("method", ["qr", "svd"])
normal = pytest.mark.parametrize("method", ["inverse", "cholesky"])


def low_rank(seed):
    """Small integers, so that the rank is exact. Some columns are zero."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, 40, 2)
    inner = rng.integers(1, min(n, d))
    x = rng.integers(-3, 4, (n, inner)) @ rng.integers(-3, 4, (inner, d))
    return x.astype(float), rng.standard_normal(n)


@stable
def test_singular_and_wide_systems_get_the_minimum_norm_solution(method):
    for seed in range(200):
        x, y = low_rank(seed)
        solution = solve(x, y, method=method)
        assert solution.rank == np.linalg.matrix_rank(x)
        np.testing.assert_allclose(solution.coefficients, np.linalg.pinv(x, 1e-12) @ y, atol=1e-11)


@normal
def test_normal_equations_refuse_every_singular_system(method):
    for seed in range(200):
        with pytest.raises(ValueError, match=r'singular.*method="qr"'):
            solve(*low_rank(seed), method=method)


@stable
def test_norm_is_measured_in_the_callers_units(method):
    t = np.arange(1.0, 9.0)
    w = solve(np.c_[t, 0 * t, 2**20 * t], t, method=method).coefficients
    np.testing.assert_allclose(w, np.array([1, 0, 2**20]) / (1 + 2**40), rtol=1e-12)


@stable
def test_all_zero_x(method):
    solution = solve(np.zeros((5, 3)), np.ones(5), method=method)
    assert (solution.rank, solution.coefficients.tolist()) == (0, [0, 0, 0])


@stable
@pytest.mark.parametrize(("ratio", "rank"), [(4, 2), (0.25, 1)])
def test_the_documented_cut_off(method, ratio, rank):
    q = np.linalg.qr(np.random.default_rng(0).standard_normal((1000, 2)))[0]
    small = ratio * 1000 * 2.0**-52  # the ratio of the two singular values
    assert solve(q @ [[1, 1e9], [small, -small * 1e9]], q[:, 0], method=method).rank == rank


@pytest.mark.parametrize("method", ["inverse", "cholesky", "qr", "svd"])
def test_units_of_a_column_are_not_ill_conditioning(method):
    rng = np.random.default_rng(0)
    x, y, units = rng.standard_normal((50, 3)), rng.standard_normal(50), [1e-30, 1, 1e30]
    w = solve(x * units, y, method=method).coefficients
    np.testing.assert_allclose(w * units, np.linalg.lstsq(x, y)[0], rtol=1e-11)


@normal
def test_normal_equations_keep_five_digits_or_refuse(method):
    rng = np.random.default_rng(0)
    refused = []
    for power in range(1, 16):
        u, _, vt = np.linalg.svd(rng.standard_normal((200, 12)), full_matrices=False)
        x, w = u * np.geomspace(1, 10.0**-power, 12) @ vt, rng.standard_normal(12)
        try:
            found = solve(x, x @ w, method=method).coefficients
        except ValueError:
            refused.append(power)
        else:
            assert np.linalg.norm(found - w) < 1e-5 * np.linalg.norm(w)
    assert refused == list(range(6, 16))


@pytest.mark.parametrize("penalty", [0, 50.0])
def test_qr_across_several_blocks(penalty):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((9001, 40)), rng.standard_normal(9001)
    expected = np.linalg.solve(x.T @ x + penalty * np.eye(40), x.T @ y)
    np.testing.assert_allclose(solve(x, y, penalty=penalty).coefficients, expected, atol=1e-14)


@stable
def test_a_very_wide_penalised_system_needs_no_d_by_d_matrix(method):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((4, 100_000)), rng.standard_normal(4)
    expected = x.T @ np.linalg.solve(x @ x.T + 1e4 * np.eye(4), y)
    w = solve(x, y, method=method, penalty=1e4).coefficients
    np.testing.assert_allclose(w, expected, atol=1e-15)


@stable
def test_filip_is_of_full_rank(method, shared):
    """NIST's hardest set, on which a cut-off on the unscaled columns drops a direction."""
    table = pd.read_csv(shared / "data/nist/filip.csv")
    certified = pd.read_csv(shared / "data/nist/certified.csv").query("dataset == 'filip'")
    solution = solve(np.vander(table["x"], 11, increasing=True), table["y"], method=method)
    assert solution.rank == 11
    np.testing.assert_allclose(solution.coefficients, certified["estimate"], rtol=1e-6)


def exact_minimum_norm(x, y):
    """w = Gv with G²v = Xᵀy lies in the range of G = XᵀX, so is the shortest solution."""
    x, y = (np.vectorize(Fraction)(values) for values in (x, y))
    gram = x.T @ x
    return (gram @ solve_exactly((gram @ gram).tolist(), (x.T @ y).tolist())).astype(float)


@stable
@pytest.mark.parametrize("seed", range(30))
def test_dependences_at_very_different_scales_stay_apart(method, seed):
    rng = np.random.default_rng(seed)
    group, (a, b) = rng.integers(0, 2, 30), rng.integers(1, 999, (2, 30)) * 2.0 ** (5 * (seed % 9))
    t = 1.7e9 + 60 * rng.integers(0, 10**4, 30)
    parts = [[t, t], [t, 1024 * t], [t]][seed % 3] + [a, b, a + b] + [group, 1 - group][: seed % 4]
    x = np.column_stack([np.ones(30), rng.random(30) / 100, *parts])
    x, y = x[:, rng.permutation(x.shape[1])], rng.standard_normal(30)
    expected, found = exact_minimum_norm(x, y), solve(x, y, method=method).coefficients
    np.testing.assert_allclose(x @ found, x @ expected, atol=1e-7)
    assert np.linalg.norm(found - expected) <= 1e-7 * np.linalg.norm(expected)
