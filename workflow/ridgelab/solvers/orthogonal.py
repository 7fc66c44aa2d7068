"""The solvers `qr` and `svd`, which factor X itself and so do not square its condition number.

Each takes O(nd · min(n, d)) time, for X of any shape and rank, and returns the minimum-norm
solution. They are like `scipy.linalg.lstsq`, except in how they find the rank: see `_cut_off`.
X has n rows and d columns, and λ is the ridge penalty.
"""

import math

import numpy as np

from ridgelab.solvers.arrays import (
    Array,
    identity,
    is_tensor,
    largest_eigenvalue,
    namespace,
    pivot_rows,
    qr_upper,
    solve_upper,
)
from ridgelab.solvers.problem import Options, Problem, Solution

BLOCK_VALUES = 2**17  # a block of X of this size stays in the cache while it is factored


def qr(problem: Problem, options: Options) -> Solution:
    """Solve through X = QR, and fall back on an SVD if X is wide or may lack full rank."""
    n, d = problem.x.shape
    if n < d:  # R would be as large as X, and need its SVD anyway
        return svd(problem, options)
    reduced = _triangular_factor(problem)
    r, z = reduced[:d, :d], reduced[:d, d]
    lengths = _column_lengths(r)
    scaled_r = r / lengths
    inverse_norm = largest_eigenvalue(
        lambda v: solve_upper(scaled_r, solve_upper(scaled_r, v, transposed=True)), z, 3
    )
    # The singular values lie between inverse_norm^-½ and √d. The lower limit is only an estimate,
    # so the SVD decides the rank whenever that limit comes within a factor of 100 of the cut-off.
    if 100 * _cut_off(n, d) * math.sqrt(d * inverse_norm) < 1:
        return Solution(solve_upper(scaled_r, z) / lengths, rank=d)
    w, rank = _minimum_norm(r, z, _cut_off(n, d))
    return Solution(w, rank=rank)


def svd(problem: Problem, options: Options) -> Solution:
    """Solve through the singular value decomposition of X."""
    x, y = problem.x, problem.y
    xp, (n, d), root = namespace(x), x.shape, math.sqrt(problem.penalty)
    if root and n < d:
        # The penalised w is the first d entries of the shortest solution of [X  √λ I] z = y.
        # Solving that needs no d × d matrix.
        z, _ = _minimum_norm(xp.hstack([x, root * identity(n, x)]), y, _cut_off(n, d))
        return Solution(z[:d], rank=d)
    if root:
        x, y = xp.vstack([x, root * identity(d, x)]), xp.hstack([y, xp.zeros_like(x[0])])
    w, rank = _minimum_norm(x, y, _cut_off(n, d))
    return Solution(w, rank=rank)


def _triangular_factor(problem: Problem) -> Array:
    """Compute [R Qᵀy], which is the triangular factor of [X y].

    Each block of rows is factored together with the triangle of the rows before it. A penalty adds
    the rows [√λ I 0].
    """
    x, y = problem.x, problem.y
    xp, (n, d) = namespace(x), x.shape
    rows = n if is_tensor(x) else max(BLOCK_VALUES // d, 16 * d)
    reduced = identity(d + 1, x)[:0]  # no rows yet, but x's dtype and device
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


def _cut_off(n: int, d: int) -> float:
    """Return the share of the largest singular value below which a singular value counts as zero.

    X's columns are first scaled to unit length, so that the rank does not depend on their units.
    """
    return max(n, d, 10) * float(np.finfo(np.float64).eps)


def _column_lengths(a: Array) -> Array:
    """Compute each column's norm without overflow. A zero column gets 1, a safe divisor."""
    xp = namespace(a)
    peak = xp.amax(abs(a), axis=0)
    peak = xp.where(peak > 0, peak, 1.0)
    return peak * (((a / peak) ** 2).sum(0) ** 0.5).clip(1.0, None)


def _minimum_norm(a: Array, z: Array, relative_cut_off: float) -> tuple[Array, int]:
    """Return the shortest w that minimises ‖aw − z‖, and the rank of a."""
    xp = namespace(a)
    lengths = _column_lengths(a)
    u, s, vt = xp.linalg.svd(a / lengths, full_matrices=False)
    rank = int((s > relative_cut_off * s[0]).sum())
    w = xp.zeros_like(lengths)
    if rank == 0:
        return w, 0
    target = (z @ u[:, :rank]) / s[:rank]
    if rank == len(w):
        return target @ vt / lengths, rank
    # Every w with rows @ (lengths · w) = target fits equally well, and the one wanted is the
    # shortest in the caller's units.
    basis = pivot_rows(vt[:rank].T)
    rows = _express_in_basis(s[:rank, None] * vt[:rank], basis, relative_cut_off * s[0]) * lengths
    target = xp.linalg.solve(vt[:rank, basis], target)
    # Householder QR stays accurate on uneven rows and columns if the long ones go first.
    used = a.any(0)
    column_order = xp.argsort(-lengths * used)[: int(used.sum())]
    row_order = xp.argsort(-xp.amax(abs(rows), axis=1))
    q, r = xp.linalg.qr(rows[row_order].T[column_order])
    w[column_order] = q @ solve_upper(r, target[row_order], transposed=True)
    return w, rank


def _express_in_basis(a: Array, basis: Array, tolerance: float) -> Array:
    """Write each column of a as a combination of as few `basis` columns as `tolerance` allows.

    Rounding leaves tiny weights on columns that have no part in a dependence, such as a column of
    ones next to two equal columns of timestamps. In the caller's units even a tiny weight can move
    the shortest solution far. So such weights are set to 0, and the others are refitted if need be.
    A column that then misses the tolerance keeps all its weights.
    """
    xp = namespace(a)
    inverse = xp.linalg.inv(a[:, basis])
    weights = xp.linalg.solve(a[:, basis], a)
    weights[:, basis] = identity(len(a), a)
    needed = abs(weights) > tolerance * _column_lengths(inverse.T)[:, None]
    sparse = weights * needed

    def misses() -> Array:
        """Flag each column that its `sparse` weights miss by more than the tolerance."""
        return ((a[:, basis] @ (sparse - weights)) ** 2).sum(0) > tolerance**2

    for k in xp.argwhere(misses())[:, 0].tolist():
        q, r = xp.linalg.qr(a[:, basis[needed[:, k]]])
        sparse[needed[:, k], k] = xp.linalg.solve(r, a[:, k] @ q)
    return xp.where(misses(), weights, sparse)
