import numpy as np
import oracles
import pytest
import torch
from scipy.special import softmax
from scipy.stats import multivariate_normal

from ridgelab import sample_pool
from ridgelab.icl import baselines

X, Y = oracles.prompts(0, 6, 9, 3, dtype=torch.float64)
POOL = sample_pool(3, 7).double()


def condition(noise=0.25):
    return baselines.Condition(3, 9, noise, len(POOL), 0, 0, "cpu")


@pytest.mark.parametrize("step_size", [None, 0.1])
def test_gradient_descent_takes_the_steps_that_it_says(step_size):
    result = baselines.gradient_descent(condition(), POOL, steps=4, step_size=step_size)(X, Y)
    assert not result[:, 0].any()
    for b, n in [(0, 1), (2, 3), (5, 8)]:
        x, y, w = X[b, :n].numpy(), Y[b, :n].numpy(), np.zeros(3)
        for _ in range(4):
            w -= (step_size or n / (1 + np.linalg.norm(x.T @ x))) * x.T @ (x @ w - y) / n
        assert float(result[b, n]) == pytest.approx(w @ X[b, n].numpy())


def test_gradient_descent_names_a_step_size_that_diverges():
    with pytest.raises(ValueError, match="lower step_size from 50"):
        baselines.gradient_descent(condition(), POOL, steps=500, step_size=50)(X, Y)


def test_gradient_descent_ends_at_least_squares():
    result = baselines.gradient_descent(condition(), POOL, steps=2000)(X, Y)
    limit = baselines.least_squares(condition(), POOL)(X, Y)
    assert oracles.error(limit, oracles.ridge(X, Y, 0)) < 1e-9
    torch.testing.assert_close(result[:, [1, -1]], limit[:, [1, -1]])


@pytest.mark.parametrize("variance", [0, 1e-12])
def test_unsmoothed_dmmse_is_dmmse(variance):
    result = baselines.smoothed_dmmse(condition(), POOL, variance)(X, Y)
    assert oracles.error(result, oracles.dmmse(X, Y, POOL, 0.25)) < 1e-8


@pytest.mark.parametrize("noise", [0, 1e-6, 0.25])
def test_one_smoothed_task_at_the_origin_is_ridge(noise):
    result = baselines.smoothed_dmmse(condition(noise), torch.zeros(1, 3), 1)(X, Y)
    assert oracles.error(result, oracles.ridge(X, Y, noise)) < 1e-6


def test_smoothed_dmmse_is_the_mixture_posterior():
    result, pool = baselines.smoothed_dmmse(condition(), POOL, 0.3)(X, Y), POOL.numpy()
    for b, n in [(0, 1), (2, 3), (5, 8)]:
        x, y = X[b, :n].numpy(), Y[b, :n].numpy()
        covariance = 0.3 * x @ x.T + 0.25 * np.eye(n)
        weights = softmax([multivariate_normal.logpdf(y, x @ w, covariance) for w in pool])
        means = [w + 0.3 * x.T @ np.linalg.solve(covariance, y - x @ w) for w in pool]
        assert float(result[b, n]) == pytest.approx(weights @ means @ X[b, n].numpy())
