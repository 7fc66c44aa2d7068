"""Least squares through the singular value decomposition of X."""

import math

import numpy as np

from ridgelab.solvers.arrays import Array, identity, namespace, pivot_rows, solve_upper
from ridgelab.solvers.problem import Options, Problem, Solution


def svd(problem: Problem, options: Options) -> Solution:
    """O(nd · min(n, d)); any shape and rank. Like `scipy.linalg.lstsq`, but see `cut_off`."""
    x, y = problem.x, problem.y
    xp, (n, d), root = namespace(x), x.shape, math.sqrt(problem.penalty)
    if root and n < d:
        # The penalised w is the first d entries of the shortest solution of [X  √λ I] z = y.
        # Solving that needs no d × d matrix.
        z, _ = minimum_norm(xp.hstack([x, root * identity(n, x)]), y, cut_off(n, d))
        return Solution(z[:d], rank=d)
    if root:
        x, y = xp.vstack([x, root * identity(d, x)]), xp.hstack([y, xp.zeros_like(x[0])])
    w, rank = minimum_norm(x, y, cut_off(n, d))
    return Solution(w, rank=rank)


def cut_off(n: int, d: int) -> float:
    """Singular values below this share of the largest count as zero.

    They are those of X with columns of unit length, so the rank does not depend on units.
    """
    return max(n, d, 10) * float(np.finfo(np.float64).eps)


def column_lengths(a: Array) -> Array:
    """Each column's norm, without overflow. A zero column counts as 1, to be safe to divide by."""
    xp = namespace(a)
    peak = xp.amax(abs(a), axis=0)
    peak = xp.where(peak > 0, peak, 1.0)
    return peak * (((a / peak) ** 2).sum(0) ** 0.5).clip(1.0, None)


def minimum_norm(a: Array, z: Array, relative_cut_off: float) -> tuple[Array, int]:
    """The shortest w that minimises ‖aw − z‖, and the rank of a."""
    xp = namespace(a)
    lengths = column_lengths(a)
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
    """Each column of a as a combination of as few of the columns `basis` as `tolerance` allows.

    Rounding leaves tiny weights on columns that have no part in a dependence, such as a column of
    ones next to two equal columns of timestamps. In the caller's units even a tiny weight can move
    the shortest solution far. So such weights are set to 0, and the others are refitted if need be.
    A column that then misses the tolerance keeps all its weights.
    """
    xp = namespace(a)
    inverse = xp.linalg.inv(a[:, basis])
    weights = xp.linalg.solve(a[:, basis], a)
    weights[:, basis] = identity(len(a), a)
    needed = abs(weights) > tolerance * column_lengths(inverse.T)[:, None]
    sparse = weights * needed

    def misses() -> Array:
        """For each column, whether `sparse` is further from it than the tolerance."""
        return ((a[:, basis] @ (sparse - weights)) ** 2).sum(0) > tolerance**2

    for k in xp.argwhere(misses())[:, 0].tolist():
        q, r = xp.linalg.qr(a[:, basis[needed[:, k]]])
        sparse[needed[:, k], k] = xp.linalg.solve(r, a[:, k] @ q)
    return xp.where(misses(), weights, sparse)
