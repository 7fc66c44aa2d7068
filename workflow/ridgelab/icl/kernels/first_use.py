"""Try a Triton kernel on a small input before it is given a user's data.

What Triton compiles differs from card to card. A kernel depends on D, the dtype and the card, and
on no other size, so the code that passes here is the code that runs afterwards.
"""

import math
from functools import cache
from types import ModuleType
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ridgelab.icl.kernels.dmmse import in_torch as dmmse_in_torch
from ridgelab.icl.kernels.ridge import in_torch as ridge_in_torch

Estimator = Literal["ridge", "dmmse"]

# These sizes end partway through a second window of K and a second part of the pool, so that the
# check covers the masks and the merging.
_POINTS, _TASKS, _PART = 18, 150, 128
_VARIANCE = 0.7
# The largest error allowed, for labels of standard deviation 1. A kernel that multiplied in TF32 or
# float16 would exceed the float32 limit several times over.
_TOLERANCE = {torch.float32: 3e-5, torch.float64: 1e-11}


def load(estimator: Estimator) -> ModuleType:
    """The estimator's Triton module. The imports are written out, since jobs' keys follow them."""
    from ridgelab.icl.kernels.dmmse import in_triton as dmmse
    from ridgelab.icl.kernels.ridge import in_triton as ridge

    return {"ridge": ridge, "dmmse": dmmse}[estimator]


@cache
def fault(estimator: Estimator, dim: int, dtype: torch.dtype, device: torch.device) -> str | None:
    """What is wrong with the kernel; None if it agrees with torch in float64 on the CPU."""
    try:
        module = load(estimator)
        x, y, pool = _sample(module.tile(dim, dtype).prompts + 3, dim)
        xs, ys, tasks = (tensor.to(device, dtype) for tensor in (x, y, pool))
        if estimator == "ridge":
            found = module.predict(xs, ys, _VARIANCE)
            expected = ridge_in_torch.predict(x, y, _VARIANCE)
        else:
            found = module.predict(xs, ys, tasks, _VARIANCE, _PART)
            expected = dmmse_in_torch.predict(x, y, pool, _VARIANCE)
        error = float((found.cpu() - expected).abs().max())
    except ImportError as cause:
        return f"Triton is missing, or does not load ({cause})"
    except torch.OutOfMemoryError:
        raise  # this is no fault of the kernel, so it must not be cached as one
    except Exception as cause:  # from Triton's compiler, ptxas, the C compiler or the driver
        return f"it fails to compile or run ({type(cause).__name__}: {cause})"
    if not error <= _TOLERANCE[dtype]:
        return f"it disagrees with torch by {error:.1e} on a small input, in {dtype} at D = {dim}"
    return None


def _sample(prompts: int, dim: int) -> tuple[Tensor, Tensor, Tensor]:
    """Labels that no task fits well, so that every part of the pool counts in the result."""
    draw = np.random.default_rng(0).standard_normal
    x, y, pool = draw((prompts, _POINTS, dim)), draw((prompts, _POINTS)), draw((_TASKS, dim))
    return torch.from_numpy(x / math.sqrt(dim)), torch.from_numpy(y), torch.from_numpy(pool)
