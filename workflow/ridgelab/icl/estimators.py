"""Ridge and dMMSE: check the arguments, then choose a precision and a path."""

import math
import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from ridgelab import checks
from ridgelab.icl import batched_dmmse, batched_ridge, fused, tensor_checks
from ridgelab.icl.tensor_checks import LARGEST, magnitude

Backend = Literal["auto", "torch"]

# Rounding errors grow with a stiffness, the size of the data over σ². These are the largest
# stiffnesses at which each arithmetic keeps to the accuracy that docs/api.md states.
_RIDGE_FLOAT32 = 5e4
_RIDGE_FLOAT64 = 5e9
_DMMSE_FLOAT32 = 3e5

_CHUNK = 16_384  # prompts to a torch call: CUDA's batched factorisations take only so many
_CHUNK_VALUES = {"cpu": 2**19, "other": 2**25}  # in its largest tensor


def ridge(x: Tensor, y: Tensor, noise_variance: float, *, backend: Backend = "auto") -> Tensor:
    """The posterior mean for tasks from N(0, I): w = (XᵀX + σ²I)⁻¹Xᵀy over the context.

    x is (B, K, D) and y is (B, K) or (B, K, 1). Column j of the (B, K) result predicts `y[:, j]`
    from the first j examples, as scikit-learn's `Ridge(noise_variance, fit_intercept=False)`
    would. σ² = 0 gives minimum-norm least squares. The result has x's dtype and device.

    CPU tensors that need no gradient take a fused kernel, unless `backend` is "torch".
    """
    y = tensor_checks.labels(x, y)
    variance = checks.nonnegative("noise_variance", noise_variance)
    can_fuse = _can_fuse(backend, x, y)
    x_size, y_size = magnitude("x", x), magnitude("y", y)
    _, points, dim = x.shape
    stiffness = dim * x_size**2 / variance if variance > 0 else math.inf
    if variance == 0:
        return _in_chunks(batched_ridge.least_norm, x, y, single=False)
    # With D far above K, the SVDs are also cheaper than a D × D covariance.
    if stiffness > _RIDGE_FLOAT64 or dim > max(256, 16 * points):
        by_svd = partial(batched_ridge.ridge_by_svd, noise_variance=variance)
        return _in_chunks(by_svd, x, y, single=False)
    single = stiffness <= _RIDGE_FLOAT32 and _suits_float32([x, y], [variance, y_size])
    if can_fuse:
        return _fuse(fused.ridge, [x, y], variance, single)
    return _in_chunks(partial(batched_ridge.ridge, noise_variance=variance), x, y, single)


def dmmse(
    x: Tensor, y: Tensor, pool: Tensor, noise_variance: float, *, backend: Backend = "auto"
) -> Tensor:
    """The posterior mean for tasks drawn uniformly from `pool`, of shape (M, D).

    Each task weighs exp(−‖y − Xw‖² / 2σ²) over the context; at σ² = 0 the best-fitting tasks share
    all the weight. Shapes and `backend` are as in `ridge`. Memory does not grow with B × M.
    """
    y = tensor_checks.labels(x, y)
    pool = tensor_checks.pool(pool, x.shape[2]).to(x.device)
    variance = checks.nonnegative("noise_variance", noise_variance)
    can_fuse = _can_fuse(backend, x, y, pool)
    # Beyond this the tasks all tie, as far as float64 can tell, and the squares would overflow.
    if (y_size := magnitude("y", y, limit=math.inf)) > LARGEST:
        y = y.clamp(-LARGEST, LARGEST)
    size = max(min(y_size, LARGEST), magnitude("x", x) * magnitude("pool", pool))
    stiffness = x.shape[1] ** 1.5 * size**2 / variance if variance > 0 else math.inf
    single = stiffness <= _DMMSE_FLOAT32 and _suits_float32([x, y, pool], [variance])
    if can_fuse:
        return _fuse(fused.dmmse, [x, y, pool], variance, single)
    tasks = pool.float() if single else pool.double()
    return _in_chunks(
        partial(batched_dmmse.dmmse, pool=tasks, noise_variance=variance), x, y, single
    )


def _can_fuse(backend: str, *tensors: Tensor) -> bool:
    if backend not in ("auto", "torch"):
        raise ValueError(f"backend must be 'auto' or 'torch', got {backend!r}")
    tracked = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    dual = any(unpack_dual(tensor).tangent is not None for tensor in tensors)  # forward mode
    return backend == "auto" and tensors[0].is_cpu and not (tracked or dual)


def _suits_float32(tensors: list[Tensor], scales: list[float]) -> bool:
    in_range = all(scale == 0 or 1e-12 < scale < 1e12 for scale in scales)
    # Told to, torch multiplies float32 matrices with a third of the digits.
    library = torch.backends.cuda if tensors[0].is_cuda else torch.backends.mkldnn
    forced = tensors[0].is_cuda and os.environ.get("NVIDIA_TF32_OVERRIDE") == "1"
    exact = library.matmul.fp32_precision in ("none", "ieee") and not forced
    return in_range and exact and all(tensor.dtype != torch.float64 for tensor in tensors)


def _fuse(
    kernel: Callable[..., Any], tensors: list[Tensor], variance: float, single: bool
) -> Tensor:
    dtype = torch.float32 if single else torch.float64
    arrays = [tensor.detach().to(dtype).contiguous().numpy() for tensor in tensors]
    return torch.from_numpy(kernel(*arrays, variance)).to(tensors[0].dtype)


def _in_chunks(method: Callable[..., Tensor], x: Tensor, y: Tensor, single: bool) -> Tensor:
    dtype = torch.float32 if single else torch.float64
    values = _CHUNK_VALUES["cpu" if x.is_cpu else "other"]
    size = max(1, min(_CHUNK, values // (x.shape[2] * max(x.shape[1:]))))
    with nullcontext() if x.is_meta else torch.autocast(x.device.type, enabled=False):
        chunks = zip(x.split(size), y.split(size), strict=True)
        return torch.cat([method(xs.to(dtype), ys.to(dtype)) for xs, ys in chunks]).to(x.dtype)
