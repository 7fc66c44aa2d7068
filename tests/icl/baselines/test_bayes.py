"""`bayes` against sums over the prior, with a new solve for every prompt, K and component."""

from itertools import combinations, product

import numpy as np
import oracles
import pytest
import torch
from scipy.special import softmax

from ridgelab import baseline, distribution, sample_pool, sample_prompts
from ridgelab.icl.baselines import bayes

DIM, POINTS = 4, 8
KNOWN = ["gaussian", "skewed", "subspace", "mixed_noise", "sparse", "sign", "quadratic"]
scales = pytest.mark.parametrize(("input_scale", "task_scale"), [(1, 1), (2, 0.3)])


def case(name, noise, **options):
    source = distribution(name, **options)
    x, y = sample_prompts(DIM, POINTS, noise, 5, distribution=source)
    return x.double(), y.double(), baseline("bayes", noise_variance=noise, distribution=source)


def mixture_of_ridges(x, y, components):
    """A component is each weight's prior variance, and the noise's."""
    x, y, out = x.numpy(), y.numpy(), np.zeros(y.shape)
    for b, n in np.ndindex(out.shape):
        means, logs = [], []
        for prior, noise in components:
            covariance = (x[b, :n] * prior) @ x[b, :n].T + noise * np.eye(n)
            solved = np.linalg.solve(covariance, y[b, :n])
            means.append((x[b, n] * prior) @ x[b, :n].T @ solved)
            logs.append(-0.5 * (y[b, :n] @ solved + np.linalg.slogdet(covariance)[1]))
        out[b, n] = softmax(logs) @ means
    return out


def supports(nonzeros):
    return [np.isin(range(DIM), chosen) for chosen in combinations(range(DIM), nonzeros)]


@scales
@pytest.mark.parametrize("nonzeros", [1, 2, DIM])
@pytest.mark.parametrize("tile", [1, 100, 2**17])
def test_sparse(input_scale, task_scale, nonzeros, tile, monkeypatch):
    monkeypatch.setitem(bayes._TILE, "cpu", tile)
    options = {"nonzeros": nonzeros, "input_scale": input_scale, "task_scale": task_scale}
    x, y, predict = case("sparse", 0.25, **options)
    components = [(task_scale**2 * support, 0.25) for support in supports(nonzeros)]
    assert oracles.error(predict(x, y), mixture_of_ridges(x, y, components)) < 1e-10


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_without_noise_one_more_example_than_nonzeros_finds_the_support(scale):
    source = distribution("sparse", input_scale=scale, task_scale=scale)
    x, y = sample_prompts(10, 12, 0, 64, distribution=source)
    errors = (baseline("bayes", distribution=source)(x, y) - y).abs() / scale**2
    assert errors[:, 4].median() < 1e-5
    assert errors[:, 5:].max() < 1e-4


def test_sparse_without_noise_is_the_limit():
    x, y, predict = case("sparse", 0, nonzeros=2)
    expected = mixture_of_ridges(x, y, [(support, 1e-10) for support in supports(2)])
    assert oracles.error(predict(x, y), expected) < 1e-4


@scales
@pytest.mark.parametrize("variances", [[0.25, 4], [1], [0.01, 1, 1]])
def test_mixed_noise(input_scale, task_scale, variances):
    options = {"variances": variances, "input_scale": input_scale, "task_scale": task_scale}
    x, y, predict = case("mixed_noise", 7, **options)
    components = [(task_scale**2, variance) for variance in variances]
    assert oracles.error(predict(x, y), mixture_of_ridges(x, y, components)) < 1e-10


@scales
@pytest.mark.parametrize("noise", [0, 0.25])
def test_sign(input_scale, task_scale, noise):
    x, y, predict = case("sign", noise, input_scale=input_scale, task_scale=task_scale)
    tasks = task_scale * torch.tensor([*product([-1, 1], repeat=DIM)]).double()
    assert oracles.error(predict(x, y), oracles.dmmse(x, y, tasks, noise)) < 1e-10


@scales
@pytest.mark.parametrize("name", ["gaussian", "skewed", "orthant", "quadratic"])
def test_one_ridge(input_scale, task_scale, name):
    x, y, predict = case(name, 0.25, input_scale=input_scale, task_scale=task_scale)
    features = x**2 / 3**0.5 if name == "quadratic" else x
    expected = mixture_of_ridges(features, y, [(task_scale**2, 0.25)])
    assert oracles.error(predict(x, y), expected) < 1e-10


@pytest.mark.parametrize("scale", [1, 0.3])
def test_pool(scale):
    (x, y), pool = oracles.prompts(0, 5, POINTS, DIM, dtype=torch.float64), sample_pool(DIM, 9)
    source = None if scale == 1 else distribution("pool", task_scale=scale)
    result = baseline("bayes", noise_variance=0.25, pool=pool, distribution=source)(x, y)
    assert oracles.error(result, oracles.dmmse(x, y, scale * pool.double(), 0.25)) < 1e-10


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("noise", [0, 0.25])
def test_with_no_example_it_predicts_zero(name, noise):
    x, y, predict = case(name, noise)
    result = predict(x[:, :1].float(), y[:, :1].float())
    assert (result.shape, result.dtype) == ((5, 1), torch.float32)
    assert result.abs().max() < 1e-6


@pytest.mark.parametrize("name", ["mixed_noise", "sparse", "sign", "quadratic"])
def test_its_gradient(name):
    x, y, predict = case(name, 0.25)
    inputs = [part[:2, :4].clone().requires_grad_() for part in (x, y)]
    assert torch.autograd.gradcheck(predict, inputs, fast_mode=True)


@pytest.mark.parametrize("source", ["laplace", "relu", "tree", oracles.prompts(0, 2, 3, 4)])
def test_it_is_refused_where_it_is_unknown(source):
    with pytest.raises(ValueError, match=r"no bayes on .*(no closed form|not known)"):
        baseline("bayes", distribution=source)


@pytest.mark.parametrize(("name", "dim"), [("sign", 17), ("sparse", 100)])
def test_it_is_refused_where_it_is_too_large(name, dim):
    with pytest.raises(ValueError, match=f"at D = {dim} .* more than 65,536"):
        baseline("bayes", distribution=name)(*oracles.prompts(0, 1, 2, dim))


@pytest.mark.gpu
@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("noise", [0, 0.25])
def test_cuda_agrees_with_the_cpu(name, noise):
    x, y = sample_prompts(DIM, POINTS, noise, 50, distribution=name)
    predict = baseline("bayes", noise_variance=noise, distribution=name)
    result = predict(x.cuda(), y.cuda())
    assert result.is_cuda
    assert (result.cpu() - predict(x, y)).abs().max() < 2e-3 * y.std()
