"""Check what callers pass to a fit, and convert it without losing a digit.

Complex numbers hold double-double values: the value is `real + imag` (see `kernels.py`).
"""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab.polynomial.kernels import DoubleDouble


def as_columns(values: Any, name: str) -> NDArray[np.inexact]:
    """Convert an array-like of shape (rows,) or (rows, columns) to an array (columns, rows).

    The result is float64, or `DoubleDouble` if a value is so large that float64 might round it.
    """
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values: drop those rows first")
    if hasattr(values, "detach"):  # a tensor, maybe on a GPU or in an autograd graph
        values = (values.double() if values.is_floating_point() else values).numpy(force=True)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"got {array.dtype}")
        high = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if high.ndim > 2:
        raise ValueError(f"{name} must have shape (rows,) or (rows, columns), not {high.shape}")
    high = high if high.ndim == 2 else high.reshape(-1, 1)
    largest = max(high.max(initial=0), -high.min(initial=0))
    if not math.isfinite(largest):
        rows = np.flatnonzero(~np.isfinite(high).all(axis=1))
        raise ValueError(
            f"{name} is NaN or infinite in {len(rows)} row(s), first at index {rows[0]}"
        )
    if largest < 2**53:
        return high.T
    # float64 rounds larger integers, such as timestamps in nanoseconds. `imag` keeps what it loses.
    extended, big = high.astype(np.complex128), np.abs(high) >= 2**53
    given = values.astype(object) if hasattr(values, "astype") else np.array(values, object)
    exact = np.asarray(given).reshape(high.shape)[big]
    extended.imag[big] = [int(v) - int(float(v)) if isinstance(v, Integral) else 0 for v in exact]
    return extended.T


def as_data(x: ArrayLike, y: ArrayLike) -> DoubleDouble:
    """Stack x and y, transposed, into an array (variables + 1, rows) whose last row is y."""
    features, target = as_columns(x, "x"), as_columns(y, "y")
    if len(target) != 1:
        raise ValueError(f"y must be one column, not {len(target)}")
    if features.shape[1] != target.shape[1]:
        raise ValueError(f"x has {features.shape[1]} rows, but y has {target.shape[1]}")
    if features.size == 0:
        raise ValueError(f"x is empty: {features.shape[1]} rows, {len(features)} columns")
    data = np.empty((len(features) + 1, features.shape[1]), np.complex128)
    data[:-1], data[-1:] = features, target
    return data


def as_variables(x: Any, names: Sequence[str]) -> DoubleDouble:
    """Convert new points to an array (variables, rows). A DataFrame is read by `names`."""
    chosen = x[list(names)] if set(names) <= set(getattr(x, "columns", ())) else x
    columns = np.ascontiguousarray(as_columns(chosen, "x"), np.complex128)
    if len(columns) != len(names):
        raise ValueError(
            f"x must have shape (rows, {len(names)}), as in the fit, not {np.shape(x)}"
        )
    return columns


def variable_names(x: ArrayLike, count: int, names: Sequence[str] | None) -> tuple[str, ...]:
    """Choose the variables' names: `names`, else a DataFrame's or Series', else x, or x1, x2, …"""
    if names is None:
        names = list(getattr(x, "columns", [getattr(x, "name", None)]))
        if not all(isinstance(name, str) for name in names):
            names = ["x"] if count == 1 else [f"x{i + 1}" for i in range(count)]
    if isinstance(names, str) or len(names) != count or len(set(names)) != count:
        raise ValueError(f"x needs a list of {count} different name(s), not {names!r}")
    return tuple(map(str, names))
