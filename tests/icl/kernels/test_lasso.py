from functools import cache

import numpy as np
import oracles
import pytest
import torch
from scipy.optimize import linprog
from sklearn.linear_model import Lasso

from ridgelab import baseline, distribution, sample_prompts
from ridgelab.icl.kernels import dispatch

backends = pytest.mark.parametrize(
    ("backend", "device"),
    [("auto", "cpu"), ("torch", "cpu"), pytest.param("auto", "cuda", marks=pytest.mark.gpu)],
)


def assert_minimum(x, y, alpha, backend, device):
    """The conditions for the minimum, which hold even where it is not unique."""
    x, y = x.double(), y.double()
    weights = dispatch.lasso(x.to(device), y.to(device), alpha, backend).cpu()
    assert not weights[:, 0].any()
    for n in range(1, x.shape[1]):
        context, w = x[:, :n], weights[:, n]
        residuals = y[:, :n] - (context * w[:, None]).sum(2)
        g = (context * residuals[..., None]).mean(1)
        miss = (g - alpha * w.sign()).abs().where(w != 0, g.abs() - alpha)
        assert miss.max() < 1e-8 * x.abs().max() * y.abs().max(), n


@pytest.mark.parametrize("alpha", [0.01, 0.3, 100])
@pytest.mark.parametrize("followed", [False, True])
def test_against_scikit_learn(alpha, followed):
    x, y = oracles.prompts(0, 3, 13, 6, dtype=torch.float64)
    expected, xs, ys = np.zeros(y.shape), x.numpy(), y.numpy()
    model = Lasso(alpha, fit_intercept=False, tol=1e-13, max_iter=10**6)
    for b, n in np.ndindex(y.shape):
        if n:
            expected[b, n] = model.fit(xs[b, :n], ys[b, :n]).coef_ @ xs[b, n]
    result = baseline("lasso", alpha=alpha)(x.requires_grad_(followed), y)
    assert oracles.error(result, expected) < 1e-7


@backends
@pytest.mark.parametrize("name", ["gaussian", "sparse", "skewed", "subspace", "tree"])
def test_the_minimum_at_gargs_setting(backend, device, name):
    assert_minimum(*sample_prompts(20, 41, 0, 16, distribution=name), 0.01, backend, device)


@backends
@pytest.mark.parametrize(("scale", "alpha"), [(1e-4, 1e-10), (1e4, 0.01), (1, 1e-7)])
def test_the_minimum_at_any_scale(backend, device, scale, alpha):
    scaled = distribution("gaussian", input_scale=scale)
    assert_minimum(*sample_prompts(8, 16, 0, 32, distribution=scaled), alpha, backend, device)


@cache
def fits_of_least_norm(name, exact_labels):
    """Prompts, and by (prompt, n) the exact fit of least L1 norm, from a linear program."""
    x, y = (part.double() for part in sample_prompts(20, 16, 0, 12, distribution=name))
    if exact_labels:  # with no rounding to float32 for further weights to fit
        y = x[..., :3] @ x.new_tensor([1, -0.5, 1e-4]) if name == "sparse" else x.sum(2)
    fits = {}
    for b in range(len(x)):
        for n in (4, 10, 15):
            context, labels = x[b, :n].numpy(), y[b, :n].numpy()
            parts = linprog(np.ones(40), A_eq=np.hstack([context, -context]), b_eq=labels).x
            fits[b, n] = parts[:20] - parts[20:]
    return x, y, fits


@backends
@pytest.mark.parametrize("name", ["sparse", "gaussian"])
@pytest.mark.parametrize("exact_labels", [False, True])
@pytest.mark.parametrize(("scale", "alpha"), [(1, 1e-10), (1, 1e-12), (1e5, 0.01), (1, 1e-300)])
def test_a_tiny_penalty_gives_the_fit_of_least_norm(
    backend, device, name, exact_labels, scale, alpha
):
    x, y, fits = fits_of_least_norm(name, exact_labels)
    found = dispatch.lasso((scale * x).to(device), (scale * y).to(device), alpha, backend).cpu()
    for at, expected in fits.items():
        assert oracles.error(found[at], expected) < 1e-5, at


@backends
def test_a_tiny_penalty_keeps_a_feature_on_a_far_smaller_scale(backend, device):
    x, y = oracles.prompts(3, 8, 12, 4, dtype=torch.float64)
    small = x * x.new_tensor([1, 1e-4, 1e-8, 1])
    weights = dispatch.lasso(small.to(device), y.to(device), 1e-20, backend).cpu()
    assert oracles.error((small * weights).sum(2)[:, 8:], oracles.ridge(x, y, 0)[:, 8:]) < 1e-7


@backends
def test_repeated_zero_and_tied_features(backend, device):
    x, y = oracles.prompts(1, 40, 12, 6)
    x[:8, :, 1], x[8:16, :, 2], x[16:20, 1], x[20:23, :3], x[23] = x[:8, :, 0], 0, x[16:20, 0], 0, 0
    x[24:], y[24:] = x[24:].sign(), y[24:].round()
    assert_minimum(x, y, 0.01, backend, device)


def test_a_prompts_bits_do_not_depend_on_its_batch():
    (x, y), predict = oracles.prompts(2, 300, 16, 8), baseline("lasso")
    assert torch.equal(predict(x[205:230], y[205:230]), predict(x, y)[205:230])
