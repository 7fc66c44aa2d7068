"""The few operations that differ between NumPy arrays and torch tensors.

The solvers are written once, against these. Nothing here imports torch: whoever holds a tensor
has imported it already.
"""

import sys
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

Array = Any  # a float64 NumPy array or torch tensor


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def namespace(array: Array) -> Any:
    """The module whose functions work on `array`: numpy or torch."""
    return sys.modules["torch"] if is_tensor(array) else np


def from_numpy(values: np.ndarray, like: Array) -> Array:
    """`values` as the same kind of array as `like`, and on its device."""
    return namespace(like).asarray(values, device=like.device)


def identity(size: int, like: Array) -> Array:
    return namespace(like).eye(size, dtype=like.dtype, device=like.device)


def solve_upper(r: Array, b: Array, *, transposed: bool = False) -> Array:
    """R⁻¹b, or R⁻ᵀb, from R's upper triangle. A zero on the diagonal gives inf or NaN."""
    if is_tensor(r):
        solve = namespace(r).linalg.solve_triangular
        return solve(r.T if transposed else r, b[:, None], upper=not transposed)[:, 0]
    if r.flags.f_contiguous:
        return blas.dtrsv(r, b, trans=transposed)
    # The transpose of a row-major R is column-major, which BLAS reads without a copy.
    return blas.dtrsv(r.T, b, lower=True, trans=not transposed)


def cholesky_upper(a: Array) -> Array | None:
    """R with RᵀR = A, in the upper triangle of the result. None if A is not positive definite."""
    if is_tensor(a):
        lower, failed = namespace(a).linalg.cholesky_ex(a)
    else:
        # A is symmetric, so Aᵀ is the same matrix in the column-major order that LAPACK wants.
        lower, failed = lapack.dpotrf(a.T, lower=True, clean=False)
    return None if failed else lower.T


def qr_upper(a: Array) -> Array:
    """The R of A = QR, without forming Q. May overwrite `a`."""
    if is_tensor(a):
        return namespace(a).linalg.qr(a, mode="r")[1]
    # dgeqrt factors its panels recursively, which is far quicker than dgeqrf on a tall matrix.
    packed, _, _ = lapack.dgeqrt(min(32, *a.shape), a, overwrite_a=True)
    return np.triu(packed[: a.shape[1]])


def pivot_rows(a: Array) -> Array:
    """The rows of a tall matrix that Gaussian elimination picks, which are independent."""
    if is_tensor(a):
        swaps = (namespace(a).linalg.lu_factor_ex(a)[1] - 1).tolist()
    else:
        swaps = lapack.dgetrf(a)[1]
    order = np.arange(len(a))
    for row, other in enumerate(swaps):
        order[[row, other]] = order[[other, row]]
    return from_numpy(order[: a.shape[1]], like=a)
