"""Choose the cheapest arithmetic that keeps to the accuracy which docs/api.md states.

Rounding errors grow with the stiffness: the squared size of the data over σ². Measuring it reads
the data, so these functions also refuse values that are not finite, and wait for a GPU.
"""

import math
import os
from typing import Literal

import torch
from torch import Tensor

from ridgelab.icl.tensor_checks import LARGEST, magnitude

Arithmetic = Literal["float32", "float64", "svd"]  # "svd" is for ridge only, in float64

# The largest stiffness that each arithmetic can take.
_RIDGE_FLOAT32 = 5e4
_RIDGE_FLOAT64 = 5e9
_DMMSE_FLOAT32 = 3e5


def for_ridge(x: Tensor, y: Tensor, variance: float) -> Arithmetic:
    x_size, y_size = magnitude("x", x), magnitude("y", y)
    _, points, dim = x.shape
    if variance == 0:
        return "float64"
    stiffness = dim * x_size**2 / variance
    # With D far above K, the SVDs are also cheaper than a D × D covariance.
    if stiffness > _RIDGE_FLOAT64 or dim > max(256, 16 * points):
        return "svd"
    return (
        "float32"
        if stiffness <= _RIDGE_FLOAT32 and _safe_in_float32(variance, y_size)
        else "float64"
    )


def for_dmmse(x: Tensor, y: Tensor, pool: Tensor, variance: float) -> Arithmetic:
    y_size = min(magnitude("y", y, limit=math.inf), LARGEST)
    size = max(y_size, magnitude("x", x) * magnitude("pool", pool))
    stiffness = x.shape[1] ** 1.5 * size**2 / variance if variance > 0 else math.inf
    return "float32" if stiffness <= _DMMSE_FLOAT32 and _safe_in_float32(variance) else "float64"


def working_dtype(arithmetic: Arithmetic, *inputs: Tensor) -> torch.dtype:
    """The dtype to compute in: that of `arithmetic`, or float64 if any input is."""
    double = arithmetic != "float32" or any(tensor.dtype == torch.float64 for tensor in inputs)
    return torch.float64 if double else torch.float32


def for_matrix_products(dtype: torch.dtype, device: torch.device) -> torch.dtype:
    """`dtype`, or float64 if torch is set to multiply float32 matrices at reduced precision.

    That setting does not reach the numba and Triton kernels, which need not call this.
    """
    on_card = device.type == "cuda"
    library = torch.backends.cuda if on_card else torch.backends.mkldnn
    forced = on_card and os.environ.get("NVIDIA_TF32_OVERRIDE") == "1"
    reduced = forced or library.matmul.fp32_precision not in ("none", "ieee")
    return torch.float64 if reduced else dtype


def _safe_in_float32(*scales: float) -> bool:
    return all(scale == 0 or 1e-12 < scale < 1e12 for scale in scales)
