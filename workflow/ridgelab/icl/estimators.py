"""Ridge and dMMSE as public calls: check the arguments, choose a precision, and dispatch."""

import torch
from torch import Tensor

from ridgelab import checks
from ridgelab.icl import tensor_checks
from ridgelab.icl.kernels import dispatch, precision
from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.tensor_checks import LARGEST


def ridge(x: Tensor, y: Tensor, noise_variance: float, *, backend: Backend = "auto") -> Tensor:
    """The posterior mean for tasks from N(0, I): w = (XᵀX + σ²I)⁻¹Xᵀy over the context.

    x is (B, K, D) and y is (B, K) or (B, K, 1). Column j of the (B, K) result predicts `y[:, j]`
    from the first j examples, as scikit-learn's `Ridge(noise_variance, fit_intercept=False)`
    would. σ² = 0 gives minimum-norm least squares. The result has x's dtype and device.

    Tensors that need no gradient take a fused kernel: numba's on the CPU, and Triton's on CUDA.
    `backend` may be "torch", to take neither, or "triton", to raise if that kernel does not work.
    """
    y = tensor_checks.labels(x, y)
    variance = checks.nonnegative("noise_variance", noise_variance)
    return dispatch.ridge(x, y, variance, precision.for_ridge(x, y, variance), backend)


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
    arithmetic = precision.for_dmmse(x, y, pool, variance)
    # Beyond this the tasks all tie, as far as float64 can tell, and the squares would overflow.
    if y.dtype == torch.float64:
        y = y.clamp(-LARGEST, LARGEST)
    return dispatch.dmmse(x, y, pool, variance, arithmetic, backend)
