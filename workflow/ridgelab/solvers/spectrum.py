"""The largest eigenvalue of a symmetric matrix that is known only through its products."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ridgelab.solvers.arrays import Array, from_numpy


def largest_eigenvalue(multiply: Callable[[Array], Array], like: Array, iterations: int) -> float:
    """Lanczos's estimate plus its error bound, or inf if a product is not finite.

    `multiply(v)` is the matrix times v, and is called once in each iteration. `like` is any vector
    of the right length and kind.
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
