"""`ridge_posterior`, and ridge on inputs of low rank and inside torch's transforms."""

import numpy as np
import oracles
import pytest
import torch

from ridgelab import dmmse, ridge, ridge_posterior, sample_pool, sample_prompts

devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


def direct(x, y, noise):
    x, y = x.double().numpy(), y.double().numpy()
    variance, weights, dim = np.zeros(y.shape), np.zeros(x.shape), x.shape[2]
    for b, n in np.ndindex(y.shape):
        inverse = np.linalg.pinv(np.vstack([x[b, :n], noise**0.5 * np.eye(dim)]), 1e-12)[:, :n]
        weights[b, n] = inverse @ y[b, :n]
        variance[b, n] = noise + x[b, n] @ (np.eye(dim) - inverse @ x[b, :n]) @ x[b, n]
    return (x * weights).sum(2), variance, weights


def degenerate(kind, dtype=torch.float64):
    x, y = oracles.prompts(1, 4, 10, 5, 0, dtype)
    if kind == "zeroed dimensions":
        x[..., 3:] = 0
    elif kind == "padded at the end":
        x[:, 3:], y[:, 3:] = 0, 0
    elif kind == "padded at the start":
        x[:, :3], y[:, :3] = 0, 0
    elif kind == "one of each":
        x[0, :, 3:], x[1, 3:], x[2] = 0, 0, 0
    return x, y


KINDS = ["zeroed dimensions", "padded at the end", "padded at the start", "one of each"]


@devices
@pytest.mark.parametrize("followed", [False, True])
@pytest.mark.parametrize(("dtype", "bound"), [(torch.float32, 1e-3), (torch.float64, 1e-7)])
@pytest.mark.parametrize("noise", [0, 1e-10, 1e-4, 0.25])
@pytest.mark.parametrize(
    "shape", [(19, 9, 4), (3, 1, 2), (3, 3, 6), (3, 4, 4), (3, 5, 4), (2, 4, 1)]
)
def test_against_the_formulas(device, followed, dtype, bound, noise, shape):
    x, y = oracles.prompts(0, *shape, dtype=dtype)
    expected = direct(x, y, noise)
    result = ridge_posterior(x.to(device).requires_grad_(followed), y.to(device), noise)
    for found, truth in zip(result, expected, strict=True):
        assert (found.shape, found.dtype, found.device.type) == (truth.shape, dtype, device)
        assert oracles.error(found.cpu(), truth) < bound


@devices
@pytest.mark.parametrize("noise", [0, 1e-9])
@pytest.mark.parametrize("kind", KINDS)
def test_against_the_formulas_at_low_rank(device, noise, kind):
    x, y = degenerate(kind)
    result = ridge_posterior(x.to(device), y.to(device), noise)
    for found, truth in zip(result, direct(x, y, noise), strict=True):
        assert oracles.error(found.cpu(), truth) < 1e-6


def test_the_variance_is_that_of_the_error():
    x, y = (part.numpy() for part in sample_prompts(4, 8, 0.25, 20_000))
    mean, variance, weights = ridge_posterior(x, y, 0.25)
    assert all(type(part) is np.ndarray for part in (mean, variance, weights))
    assert np.array_equal(mean, ridge(x, y, 0.25))
    assert ((y - mean) ** 2 / variance).mean(0) == pytest.approx(np.ones(8), abs=0.05)


@devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("noise", [0, 1e-9, 1e-12])
@pytest.mark.parametrize("kind", KINDS)
def test_gradients_are_finite_at_low_rank(device, dtype, noise, kind):
    inputs = [part.to(device).requires_grad_() for part in degenerate(kind, dtype)]
    for gradient in torch.autograd.grad(ridge(*inputs, noise).square().sum(), inputs):
        assert gradient.isfinite().all()


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-12, 1e-20])
def test_zeroed_dimensions_leave_the_gradient_of_the_others_alone(noise):
    x, y = degenerate("zeroed dimensions")
    wide, narrow = (
        torch.func.grad(lambda x: ridge(x, y, noise).sum())(part) for part in (x, x[..., :3])
    )
    torch.testing.assert_close(wide[..., :3], narrow, atol=1e-5, rtol=1e-5)


@devices
@pytest.mark.parametrize("followed", [False, True])
@pytest.mark.parametrize("noise", [0, 1e-12])
@pytest.mark.parametrize("dim", [8, 20])
def test_the_rounding_of_a_float32_subspace_is_not_fitted(device, followed, noise, dim):
    inside, y = oracles.prompts(2, 64, 24, 5)
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((dim, 5))).Q
    x = inside @ torch.tensor(rotation.T).float()
    expected = np.zeros(y.shape)
    for n in range(1, 24):
        w = torch.linalg.pinv(x[:, :n].double(), rtol=1e-6) @ y[:, :n, None].double()
        expected[:, n] = (x[:, n] * w[..., 0]).sum(1)
    result = ridge(x.to(device).requires_grad_(followed), y.to(device), noise)
    np.testing.assert_allclose(result.detach().cpu(), expected, rtol=1e-3, atol=1e-3)


def test_a_feature_on_a_small_scale_is_not_taken_for_rounding():
    x, y = oracles.prompts(3, 8, 12, 4)
    small = x * torch.tensor([1, 1, 1, 1e-7])
    torch.testing.assert_close(ridge(small, y, 0)[:, 5:], ridge(x, y, 0)[:, 5:], atol=1e-3, rtol=0)


@devices
@pytest.mark.parametrize("noise", [0, 1e-12, 0.25])
@pytest.mark.parametrize("kind", ["full rank", "one of each"])
@pytest.mark.parametrize(
    "estimator",
    [ridge, lambda x, y, noise: dmmse(x, y, sample_pool(5, 9), noise)],
    ids=["ridge", "dmmse"],
)
class TestTransforms:
    def test_as_a_constant_inside_grad(self, device, noise, kind, estimator):
        x, y = (part.to(device) for part in degenerate(kind))
        gradient = torch.func.grad(lambda w: (w * estimator(x, y, noise)).sum())(torch.ones_like(y))
        torch.testing.assert_close(gradient, estimator(x, y, noise))

    def test_grad_agrees_with_autograd(self, device, noise, kind, estimator):
        x, y = (part.to(device) for part in degenerate(kind))
        found = torch.func.grad(lambda x: estimator(x, y, noise).sum())(x)
        (expected,) = torch.autograd.grad(estimator(x.requires_grad_(), y, noise).sum(), x)
        torch.testing.assert_close(found, expected)

    @pytest.mark.parametrize("axes", [(0, 0), (None, 0), (0, None)])
    def test_vmap(self, device, noise, kind, estimator, axes):
        x, y = (part.to(device).unflatten(0, (2, 2)) for part in degenerate(kind))
        parts = [part if axis == 0 else part[0] for part, axis in zip((x, y), axes, strict=True)]
        found = torch.vmap(lambda x, y: estimator(x, y, noise), axes)(*parts)
        xs, ys = parts[0].expand_as(x).flatten(0, 1), parts[1].expand_as(y).flatten(0, 1)
        torch.testing.assert_close(found.flatten(0, 1), estimator(xs, ys, noise))
