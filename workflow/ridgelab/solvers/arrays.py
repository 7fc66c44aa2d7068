"""Linear algebra that works alike on NumPy arrays and on torch tensors.

With these functions each solver is written once for both. Nothing here imports torch, since a
caller who holds a tensor has imported it already.
"""

import math
import sys
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from scipy.linalg import blas, lapack

if TYPE_CHECKING:
    from torch import Tensor

# A float64 NumPy array or torch tensor. A union would not say that a call uses only one kind.
Array = Any


def is_tensor(value: object) -> TypeGuard["Tensor"]:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def namespace(array: Array) -> ModuleType:
    """Return the module whose functions work on `array`: numpy or torch."""
    return sys.modules["torch"] if is_tensor(array) else np


def from_numpy(values: np.ndarray, like: Array) -> Array:
    """Convert `values` to the same kind of array as `like`, on the same device."""
    return namespace(like).asarray(values, device=like.device)


def identity(size: int, like: Array) -> Array:
    return namespace(like).eye(size, dtype=like.dtype, device=like.device)


def solve_upper(r: Array, b: Array, *, transposed: bool = False) -> Array:
    """Solve Rv = b, or Rᵀv = b, from R's upper triangle. A zero diagonal entry gives inf or NaN."""
    if is_tensor(r):
        solve = namespace(r).linalg.solve_triangular
        return solve(r.T if transposed else r, b[:, None], upper=not transposed)[:, 0]
    if r.flags.f_contiguous:
        return blas.dtrsv(r, b, trans=transposed)
    # The transpose of a row-major R is column-major, which BLAS reads without a copy.
    return blas.dtrsv(r.T, b, lower=True, trans=not transposed)


def cholesky_upper(a: Array) -> Array | None:
    """Factor A = RᵀR, or return None if A is not positive definite.

    R is the result's upper triangle. The entries below it may not be zero.
    """
    if is_tensor(a):
        lower, failed = namespace(a).linalg.cholesky_ex(a)
    else:
        # A is symmetric, so Aᵀ is the same matrix in the column-major order that LAPACK wants.
        lower, failed = lapack.dpotrf(a.T, lower=True, clean=False)
    return None if failed else lower.T


def qr_upper(a: Array) -> Array:
    """Compute the R of A = QR, without forming Q. `a` may be overwritten."""
    if is_tensor(a):
        return namespace(a).linalg.qr(a, mode="r")[1]
    # dgeqrt factors its panels recursively, which is far quicker than dgeqrf on a tall matrix.
    packed, _, _ = lapack.dgeqrt(min(32, *a.shape), a, overwrite_a=True)
    return np.triu(packed[: a.shape[1]])


def pivot_rows(a: Array) -> Array:
    """Return the indices of the independent rows of a tall matrix that LU pivoting picks."""
    if is_tensor(a):
        swaps = (namespace(a).linalg.lu_factor_ex(a)[1] - 1).tolist()
    else:
        swaps = lapack.dgetrf(a)[1]
    order = np.arange(len(a))
    for row, other in enumerate(swaps):
        order[[row, other]] = order[[other, row]]
    return from_numpy(order[: a.shape[1]], like=a)


def largest_eigenvalue(multiply: Callable[[Array], Array], like: Array, iterations: int) -> float:
    """Estimate the largest eigenvalue of a symmetric matrix, from its products with vectors.

    `multiply(v)` is the matrix times v, and is called once in each iteration. `like` is any vector
    of the right length and kind. The result is the Lanczos estimate plus its error bound, or inf
    if a product is not finite.
    """
    v, previous = from_numpy(_start_vector(len(like)), like), 0.0
    tridiagonal = np.zeros((iterations + 1, iterations + 1))
    beta = 0.0
    for i in range(min(iterations, len(like))):
        u = multiply(v) - beta * previous
        alpha = float(u @ v)
        u = u - alpha * v
        beta = math.sqrt(u @ u)
        if not math.isfinite(beta):
            return math.inf
        tridiagonal[i, i], tridiagonal[i + 1, i] = alpha, beta
        if beta <= 1e-12 * abs(alpha):  # the products span no new direction
            break
        v, previous = u / beta, v
    values, vectors = np.linalg.eigh(tridiagonal[: i + 1, : i + 1])
    # In the inverse of a singular matrix, rounding can make the largest eigenvalue negative.
    top = np.argmax(abs(values))
    return float(abs(values[top]) + beta * abs(vectors[-1, top]))


@lru_cache(maxsize=8)  # seeding a generator would take a tenth of the time of a small solve
def _start_vector(size: int) -> np.ndarray:
    v = np.random.default_rng(0).standard_normal(size)
    return v / np.linalg.norm(v)
