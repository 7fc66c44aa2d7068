"""The exact risk of linear attention, and its estimator."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import torch

from ridgelab import baseline, evaluate, linear_attention_risk, sample_pool, sample_prompts

POOL = np.array([[1, 0], [1, 2], [-1, 1]])


def rational_moments(pool, dim, n, variance):
    """⟨s⟩, E whᵀ and E hhᵀ in exact arithmetic, on a pool or else on Gaussian tasks."""
    identity = np.eye(dim, dtype=object)
    if pool is None:
        ww, sw, s = identity, np.zeros((dim, 1), object), dim + variance
        ss = s**2 + 2 * dim
    else:
        w = np.array([[Fraction(float(each)) for each in task] for task in pool])
        all_s = (w * w).sum(1, keepdims=True) + variance
        ww, sw, s, ss = (v / len(w) for v in (w.T @ w, w.T @ all_s, all_s.sum(), (all_s**2).sum()))
    sw, a, c = sw * Fraction(1, dim), Fraction(n + 1, n), Fraction(n + 2, n)
    b = np.block([[a * ww + s / n * identity, c * sw], [c * sw.T, np.array([[c * ss / dim**2]])]])
    return s, np.hstack([ww, sw]), b


def rational_risks(pool, n, variance):
    """By Gauss-Jordan elimination. A vanishing penalty gives the pseudoinverse."""
    dim, variance = pool.shape[1], Fraction(variance)
    _, a, b = rational_moments(pool, dim, n, variance)
    rows = np.hstack([b + Fraction(1, 10**900) * np.eye(dim + 1, dtype=object), a.T])
    for i in range(dim + 1):
        pivot = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot)
        rows[i] = pivot
    gamma, risks = rows[:, dim + 1 :].T, {}
    for name, tasks in {"pool": pool, "gaussian": None}.items():
        s, a, b = rational_moments(tasks, dim, n, variance)
        risks[name] = float(s + (gamma * (gamma @ b - 2 * a)).sum())
    return risks


def test_reference_values():
    risk = linear_attention_risk(2, 4, 0.5, POOL)
    assert risk["pool"][3] / 2 == pytest.approx(0.88618063, abs=1e-8)
    assert risk["gaussian"][3] / 2 == pytest.approx(1.23011092, abs=1e-8)
    assert (risk["pool"][0], risk["gaussian"][0]) == pytest.approx((0.5 + 8 / 3, 2.5))


def test_a_large_pool_nears_the_closed_form_and_is_not_copied():
    limit = linear_attention_risk(8, 16, 0.25)
    np.testing.assert_allclose(limit["pool"], 0.25 + 8 * 9.25 / (np.arange(16) + 9.25))
    np.testing.assert_array_equal(limit["pool"], limit["gaussian"])
    pool = sample_pool(8, 2**20)
    tracemalloc.start()
    risk = linear_attention_risk(8, 16, 0.25, pool)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pool.nbytes / 2
    np.testing.assert_allclose(risk["gaussian"], limit["gaussian"], rtol=1e-5)
    np.testing.assert_allclose(risk["pool"], limit["pool"], rtol=2e-3)


TASKS = np.random.default_rng(0).standard_normal((5, 3))
HARD_POOLS = {
    "plain": TASKS,
    "one task": TASKS[:1],
    "fewer than D": TASKS[:2],
    "one task repeated, and zeros": np.vstack([0 * TASKS[:1], *[TASKS[:1]] * 6]),
    "nearly one task": TASKS[0] + 1e-11 * TASKS,
    "opposites": np.vstack([TASKS[0], -TASKS[0]]),
    "zeros": 0 * TASKS,
    "D = 1": TASKS[:, :1],
    "D = M = 1": TASKS[:1, :1],
    "uneven": TASKS * [1e-8, 1, 1e4],
}


@pytest.mark.parametrize("name", HARD_POOLS)
@pytest.mark.parametrize(
    ("scale", "variance"),
    [(1, 0.25), (1, 0), (1, 1e-30), (1, 1e30), (1e40, 0.25), (1e40, 0), (1e-90, 0), (1e-90, 1)],
)
def test_against_exact_arithmetic(name, scale, variance):
    pool = scale * HARD_POOLS[name]
    risks = linear_attention_risk(pool.shape[1], 1001, variance, pool)
    error = 1e-5 if name == "nearly one task" else 1e-9  # its differences have only five digits
    for n in (1, 1000):
        for distribution, expected in rational_risks(pool, n, variance).items():
            assert risks[distribution][n] == pytest.approx(expected, rel=error, abs=0)


@pytest.mark.parametrize(("pool", "variance"), [(POOL, 0.5), (POOL[1:2], 0), (None, 0.5)])
def test_the_estimator_is_the_least_squares_fit(pool, variance):
    x, y = (t.double().numpy() for t in sample_prompts(2, 4, variance, 400_000, pool=pool))
    h = np.hstack([(x * y[..., None])[:, :3].mean(1), (y[:, :3] ** 2).mean(1, keepdims=True) / 2])
    gamma = np.linalg.lstsq((x[:, 3, :, None] * h[:, None]).reshape(-1, 6), y[:, 3], rcond=1e-5)[0]
    # On Gaussian prompts, so that fits which differ only outside the pool are told apart.
    x, y = (t.double().numpy() for t in sample_prompts(2, 4, variance, 1000, seed=1))
    h = np.hstack([(x * y[..., None])[:, :3].mean(1), (y[:, :3] ** 2).mean(1, keepdims=True) / 2])
    fitted = (x[:, 3] * (h @ gamma.reshape(2, 3).T)).sum(1)
    predicted = baseline("linear_attention", noise_variance=variance, pool=pool)(x, y)
    assert not predicted[:, 0].any()
    assert np.std(predicted[:, 3] - fitted) < 0.03 * np.std(fitted)


@pytest.mark.parametrize("size", [None, 2, 9])
def test_the_scorer_finds_the_exact_risk(size):
    setting = {"dim": 3, "points": 6, "noise_variance": 0.25, "pool": size and sample_pool(3, size)}
    rows = evaluate({}, **setting, baselines="linear_attention", prompts=30_000).by_k
    exact = linear_attention_risk(**setting)
    for name, part in rows[rows.estimator == "linear_attention"].groupby("distribution"):
        assert (abs(part.mse - exact[name]) < 4.5 * part.se).all()


@pytest.mark.parametrize("pool", [None, POOL])
@pytest.mark.parametrize("shift", ["orthant", "orthogonal_query", "repeated_query"])
def test_one_pass_answers_separate_queries_as_a_call_for_each_k_does(pool, shift):
    told = {"noise_variance": 0.5, "pool": pool}
    models = {"called": baseline("linear_attention", **told)}
    scored = {"distributions": [shift], "baselines": ["linear_attention"], "prompts": 200}
    mse = evaluate(models, dim=2, points=5, **told, **scored).by_k.set_index("estimator").mse
    np.testing.assert_allclose(mse["linear_attention"], mse["called"], rtol=1e-5)


def test_the_estimator_works_inside_torchs_transforms():
    x, y = sample_prompts(2, 4, 0.5, 3)
    predict = baseline("linear_attention", noise_variance=0.5, pool=torch.tensor(POOL))
    found = torch.func.grad(lambda y: predict(x, y).sum())(y)
    torch.testing.assert_close(found, *torch.autograd.grad(predict(x, y.requires_grad_()).sum(), y))
    torch.testing.assert_close(torch.vmap(predict)(x[None], y[None])[0], predict(x, y))


def test_any_kind_of_pool_and_one_point():
    expected = linear_attention_risk(2, 4, 0.5, POOL)["gaussian"]
    tensor = torch.tensor(POOL)
    kinds = [POOL.tolist(), POOL[::-1], POOL.astype(">f2"), np.asfortranarray(POOL)]
    for pool in [*kinds, tensor, tensor.bfloat16(), tensor.float().requires_grad_()]:
        np.testing.assert_allclose(linear_attention_risk(2, 4, 0.5, pool)["gaussian"], expected)
    assert linear_attention_risk(2, 1, 0.5, POOL)["gaussian"].tolist() == [2.5]


def test_a_large_dim_with_few_tasks_and_many_points():
    risk = linear_attention_risk(50_000, 10_000, 1, sample_pool(50_000, 4))
    assert risk["gaussian"].shape == (10_000,)
    assert risk["gaussian"].min() > 50_000 - 4 > 100 * risk["pool"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 2, 1), "dim"),
        ((2, 2.5, 1), "points"),
        ((2, 2, -1), "noise_variance"),
        ((3, 2, 1, POOL), r"shape \(M, 3\)"),
        ((2, 2, 1, POOL[:0]), r"shape \(0, 2\)"),
        ((2, 2, 1, 1j * POOL), "must be real"),
        ((2, 2, 1, "pool"), "must be real"),
        ((2, 2, 1, [[1, 2], [3]]), "array of numbers"),
        ((2, 2, 1, torch.ones(2, 2, device="meta")), "array of numbers"),
        ((2, 2, 1, np.nan * POOL), "NaN"),
        ((2, 2, 1, 1e70 * POOL), "too large"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        linear_attention_risk(*arguments)
