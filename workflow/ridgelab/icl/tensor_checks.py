"""Checks of prompts and pools. Each raises a `ValueError` that names the cause."""

import math
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ridgelab.icl.transforms import readable

LARGEST = 1e60  # so that no square, or sum of squares, overflows

TensorOrArray = Tensor | NDArray[Any]
Values = TypeVar("Values", Tensor, NDArray[Any])  # a result has the type of the argument x


def prompts(x: object, y: object) -> tuple[Tensor, Tensor]:
    """Check the types and shapes of prompts, and return them as tensors, with y as (B, K)."""
    x, y = _floating("x", x), _floating("y", y)
    if x.ndim != 3 or 0 in x.shape:
        raise ValueError(f"x must have shape (B, K, D), each at least 1, got {tuple(x.shape)}")
    batch, points, _ = x.shape
    if y.shape not in [(batch, points), (batch, points, 1)]:
        raise ValueError(
            f"y must have shape ({batch}, {points}) or ({batch}, {points}, 1) to match x, "
            f"got {tuple(y.shape)}"
        )
    if y.device != x.device:
        raise ValueError(f"x is on {x.device} and y on {y.device}: they must share a device")
    return x, y.reshape(batch, points)


def like(result: Tensor, x: Values) -> Values:
    """Return `result` as a NumPy array if x is an array, and otherwise as it is."""
    return result.numpy(force=True) if isinstance(x, np.ndarray) else result


def pool(pool: object, dim: int) -> Tensor:
    """Check the shape of a pool, and return it as a floating-point tensor."""
    try:
        tasks = torch.as_tensor(_from_numpy(pool))
    except (TypeError, RuntimeError):
        raise ValueError(f"pool must be a tensor or an array, got {type(pool).__name__}") from None
    if tasks.ndim != 2 or len(tasks) == 0 or tasks.shape[1] != dim or tasks.is_complex():
        raise ValueError(f"pool must be real, of shape (M, {dim}), got {tuple(tasks.shape)}")
    return tasks if tasks.is_floating_point() else tasks.double()


def magnitude(name: str, tensor: Tensor, limit: float = LARGEST) -> float:
    """Return the largest absolute value, which must be finite and at most `limit`."""
    if tensor.is_meta:
        return 1.0
    low, high = torch.stack(readable(tensor).aminmax()).tolist()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} holds NaN or infinite values")
    if max(-low, high) > limit:
        raise ValueError(f"{name} holds values beyond {limit:g}, too large to compute with")
    return max(-low, high)


def _floating(name: str, values: object) -> Tensor:
    tensor = _from_numpy(values)
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise ValueError(
            f"{name} must be a floating-point torch tensor, or a real array; got {kind}"
        )
    return tensor


def _from_numpy(values: object) -> object:
    """Turn a real array into a tensor, of float64 or a narrower float. Pass anything else on."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
        return values
    narrow = values.dtype.kind == "f" and values.itemsize < 8
    # Torch takes only arrays that are writable, run forwards and are in the machine's byte order.
    dtype = f"f{values.itemsize if narrow else 8}"
    return torch.from_numpy(np.require(values, dtype, ["C", "W", "E"]))
