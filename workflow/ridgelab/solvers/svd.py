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
        # The penalised w heads the shortest solution of [X  √λ I] z = y, with no d × d matrix.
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
    rows = _dependences(s[:rank, None] * vt[:rank], basis, relative_cut_off * s[0]) * lengths
    target = xp.linalg.solve(vt[:rank, basis], target)
    # Householder QR stays accurate on uneven rows and columns if the long ones go first.
    used = a.any(0)
    order = xp.argsort(-lengths * used)[: int(used.sum())]
    first = xp.argsort(-xp.amax(abs(rows), axis=1))
    q, r = xp.linalg.qr(rows[first].T[order])
    w[order] = q @ solve_upper(r, target[first], transposed=True)
    return w, rank


def _dependences(a: Array, basis: Array, slack: float) -> Array:
    """Each column of a as a combination of as few of the columns `basis` as `slack` allows.

    Rounding would tie a column of ones to two equal columns of timestamps, and in the caller's
    units the least tie is enough to move the shortest solution far.
    """
    xp = namespace(a)
    inverse = xp.linalg.inv(a[:, basis])
    shares = xp.linalg.solve(a[:, basis], a)
    shares[:, basis] = identity(len(a), a)
    needed = abs(shares) > slack * column_lengths(inverse.T)[:, None]
    fewer = shares * needed
    for k in xp.argwhere(_misses(a[:, basis] @ (fewer - shares), slack))[:, 0].tolist():
        q, r = xp.linalg.qr(a[:, basis[needed[:, k]]])
        fewer[needed[:, k], k] = xp.linalg.solve(r, a[:, k] @ q)
    return xp.where(_misses(a[:, basis] @ (fewer - shares), slack), shares, fewer)


def _misses(errors: Array, slack: float) -> Array:
    return (errors**2).sum(0) > slack**2
