"""The estimators as their definitions state them: NumPy, float64, and a new solve for every K."""

from functools import wraps

import numpy as np
import torch
from scipy.special import softmax


def prompts(seed, batch, points, dim, noise=0.25, dtype=torch.float32):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((batch, points, dim))
    y = np.einsum("bkd,bd->bk", x, rng.standard_normal((batch, dim)))
    y += noise**0.5 * rng.standard_normal(y.shape)
    return torch.tensor(x, dtype=dtype), torch.tensor(y, dtype=dtype)


def _on_arrays(oracle):
    """Give `oracle` float64 arrays, and keep its last result, for the test of the next backend."""
    last = {}

    @wraps(oracle)
    def on_tensors(*arguments):
        *tensors, variance = arguments
        arrays = [tensor.detach().double().numpy() for tensor in tensors]
        key = (variance, *((array.shape, array.tobytes()) for array in arrays))
        if key not in last:
            last.clear()
            last[key] = oracle(*arrays, variance)
        return last[key].copy()

    return on_tensors


@_on_arrays
def ridge(x, y, variance):
    out, dim = np.zeros(y.shape), x.shape[2]
    for b, k in np.ndindex(y.shape):
        if k:
            stacked = np.vstack([x[b, :k], variance**0.5 * np.eye(dim)])
            out[b, k] = x[b, k] @ np.linalg.lstsq(stacked, np.r_[y[b, :k], np.zeros(dim)])[0]
    return out


@_on_arrays
def dmmse(x, y, pool, variance):
    out, squares = np.zeros(y.shape), (y[..., None] - x @ pool.T) ** 2
    for k in range(y.shape[1]):
        errors = squares[:, :k].sum(1)
        if variance:
            weights = softmax(-errors / (2 * variance), axis=1)
        else:
            weights = errors == errors.min(1, keepdims=True)
        out[:, k] = (x[:, k] * (weights @ pool)).sum(1) / weights.sum(1)
    return out


def error(result, truth):
    return np.abs(result.detach().double().numpy() - truth).max()
