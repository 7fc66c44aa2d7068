"""The largest eigenvalue of a symmetric matrix that is known only through its products."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ridgelab.solvers.arrays import Array, beside


def largest_eigenvalue(times: Callable[[Array], Array], like: Array, products: int) -> float:
    """Lanczos's estimate plus its error bound, or inf if a product is not finite.

    `like` is any vector of the right length and kind.
    """
    v, previous = beside(like, _start(len(like))), 0.0
    tridiagonal = np.zeros((products + 1, products + 1))
    beta = 0.0
    for i in range(min(products, len(like))):
        u = times(v) - beta * previous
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
    top = np.argmax(abs(values))  # rounding can turn the sign in a singular matrix's inverse
    return float(abs(values[top]) + beta * abs(vectors[-1, top]))


@lru_cache(maxsize=8)  # seeding a generator is a tenth of a small solve
def _start(size: int) -> np.ndarray:
    v = np.random.default_rng(0).standard_normal(size)
    return v / np.linalg.norm(v)
