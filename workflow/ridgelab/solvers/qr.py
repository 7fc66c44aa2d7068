"""Least squares through X = QR, which does not square the condition number as XᵀX does."""

import math

from ridgelab.solvers.arrays import Array, identity, is_tensor, namespace, qr_upper, solve_upper
from ridgelab.solvers.problem import Options, Problem, Solution
from ridgelab.solvers.spectrum import largest_eigenvalue
from ridgelab.solvers.svd import column_lengths, cut_off, minimum_norm, svd

BLOCK_VALUES = 2**17  # a block of X of this size stays in the cache while it is factored


def qr(problem: Problem, options: Options) -> Solution:
    """O(nd · min(n, d)); any shape and rank. Like `scipy.linalg.lstsq`, but see `cut_off`."""
    n, d = problem.x.shape
    if n < d:  # R would be as large as X, and need its SVD anyway
        return svd(problem, options)
    reduced = _triangular_factor(problem)
    r, z = reduced[:d, :d], reduced[:d, d]
    lengths = column_lengths(r)
    scaled_r = r / lengths
    inverse_norm = largest_eigenvalue(
        lambda v: solve_upper(scaled_r, solve_upper(scaled_r, v, transposed=True)), z, 3
    )
    # The singular values lie between inverse_norm^-½ and √d. As the first is an estimate, the
    # SVD decides whenever they come within a factor of 100 of the cut-off.
    if 100 * cut_off(n, d) * math.sqrt(d * inverse_norm) < 1:
        return Solution(solve_upper(scaled_r, z) / lengths, rank=d)
    w, rank = minimum_norm(r, z, cut_off(n, d))
    return Solution(w, rank=rank)


def _triangular_factor(problem: Problem) -> Array:
    """[R Qᵀy], which is the triangular factor of [X y].

    Each block of rows is factored together with the triangle of the rows before it. A penalty adds
    the rows [√λ I 0].
    """
    x, y = problem.x, problem.y
    xp, (n, d) = namespace(x), x.shape
    rows = n if is_tensor(x) else max(BLOCK_VALUES // d, 16 * d)
    reduced = identity(d + 1, x)[:0]
    for start in range(0, n, rows):
        block, above = slice(start, start + rows), len(reduced)
        # Allocating the transpose makes the stack column-major, so that LAPACK needs no copy.
        stack = xp.empty((d + 1, above + len(y[block])), dtype=x.dtype, device=x.device).T
        stack[:above], stack[above:, :d], stack[above:, d] = reduced, x[block], y[block]
        reduced = qr_upper(stack)
    if problem.penalty:
        ridge = math.sqrt(problem.penalty) * identity(d + 1, x)[:d]
        reduced = qr_upper(xp.vstack([reduced, ridge]))
    return reduced
