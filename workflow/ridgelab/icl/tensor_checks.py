"""Checks of prompts and pools. Each raises a `ValueError` that names the cause."""

import math
from typing import Any

import torch
from torch import Tensor

LARGEST = 1e60  # so that no square, or sum of squares, overflows


def labels(x: Tensor, y: Tensor) -> Tensor:
    """Check the types and shapes of prompts, and return y as (B, K)."""
    for name, tensor in {"x": x, "y": y}.items():
        if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
            kind = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
            raise ValueError(f"{name} must be a floating-point torch tensor, got {kind}")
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
    return y.reshape(batch, points)


def pool(pool: Any, dim: int) -> Tensor:
    """Check the shape of a pool, and return it as a floating-point tensor."""
    try:
        tasks = torch.as_tensor(pool)
    except (TypeError, RuntimeError):
        raise ValueError(f"pool must be a tensor or an array, got {type(pool).__name__}") from None
    if tasks.ndim != 2 or len(tasks) == 0 or tasks.shape[1] != dim or tasks.is_complex():
        raise ValueError(f"pool must be real, of shape (M, {dim}), got {tuple(tasks.shape)}")
    return tasks if tasks.is_floating_point() else tasks.double()


def magnitude(name: str, tensor: Tensor, limit: float = LARGEST) -> float:
    """The largest absolute value, which must be finite."""
    if tensor.is_meta:
        return 1.0
    low, high = torch.stack(tensor.detach().aminmax()).tolist()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} holds NaN or infinite values")
    if max(-low, high) > limit:
        raise ValueError(f"{name} holds values beyond {limit:g}, too large to compute with")
    return max(-low, high)
