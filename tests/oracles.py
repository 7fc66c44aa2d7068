"""The estimators as their definitions state them: NumPy, float64, and a new solve for every K."""

import numpy as np
import torch
from scipy.special import softmax


def prompts(seed, batch, points, dim, noise=0.25, dtype=torch.float32):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((batch, points, dim))
    y = np.einsum("bkd,bd->bk", x, rng.standard_normal((batch, dim)))
    y += noise**0.5 * rng.standard_normal(y.shape)
    return torch.tensor(x, dtype=dtype), torch.tensor(y, dtype=dtype)


def _arrays(*tensors):
    return [tensor.detach().double().numpy() for tensor in tensors]


def ridge(x, y, variance):
    x, y = _arrays(x, y)
    out, dim = np.zeros(y.shape), x.shape[2]
    for b, k in np.ndindex(y.shape):
        if k:
            stacked = np.vstack([x[b, :k], variance**0.5 * np.eye(dim)])
            out[b, k] = x[b, k] @ np.linalg.lstsq(stacked, np.r_[y[b, :k], np.zeros(dim)])[0]
    return out


def dmmse(x, y, pool, variance):
    x, y, pool = _arrays(x, y, pool)
    out = np.zeros(y.shape)
    for k in range(y.shape[1]):
        errors = ((y[:, :k, None] - x[:, :k] @ pool.T) ** 2).sum(1)
        if variance:
            weights = softmax(-errors / (2 * variance), axis=1)
        else:
            weights = errors == errors.min(1, keepdims=True)
        out[:, k] = (x[:, k] * (weights @ pool)).sum(1) / weights.sum(1)
    return out


def error(result, truth):
    return np.abs(result.detach().double().numpy() - truth).max()
