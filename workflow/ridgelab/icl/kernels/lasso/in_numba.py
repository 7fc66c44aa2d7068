"""Lasso at every K on the CPU, one prompt at a time."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from ridgelab.icl.kernels.buffers import Array
from ridgelab.icl.kernels.lasso import DAMPING, MARGIN, STAGES, TOLERANCE, most_steps
from ridgelab.icl.threads import in_slices
from ridgelab.jit import jit


def weights(x: Tensor, y: Tensor, alpha: float) -> Tensor:
    """x (B, K, D) and y (B, K) are contiguous float64."""
    out, dim = torch.zeros_like(x), x.shape[2]
    kernel = partial(_lasso, x.numpy(), y.numpy(), alpha, most_steps(dim), out.numpy())
    in_slices(kernel, len(x), 1, 10 * x.numel() * dim)
    return out


@jit()
def _lasso(x: Array, y: Array, alpha: float, steps: int, out: Array, start: int, stop: int) -> None:
    _, points, dim = x.shape
    gram, factor = np.empty((dim, dim)), np.empty((dim, dim))
    target, w, signs = np.empty(dim), np.empty(dim), np.empty(dim)
    g, size, step = np.empty(dim), np.empty(dim), np.empty(dim)
    active = np.empty(dim, np.int64)  # the first `count`, in the order in which they joined
    for b in range(start, stop):
        gram[:] = target[:] = w[:] = signs[:] = 0
        count = 0
        for n in range(1, points):
            example, largest = x[b, n - 1], 0.0
            for i in range(dim):
                target[i] += example[i] * y[b, n - 1]
                largest = max(largest, abs(target[i]))
                for j in range(dim):
                    gram[i, j] += example[i] * example[j]
            factored = 0  # rows of `factor` that still hold
            stage = 0
            for _ in range(steps * len(STAGES)):
                penalty = max(n * alpha, STAGES[stage] * largest)
                for j in range(dim):
                    g[j], size[j] = target[j], abs(target[j])
                for i in active[:count]:
                    for j in range(dim):
                        g[j] -= gram[i, j] * w[i]
                        size[j] += abs(gram[i, j] * w[i])
                settled, joining, worst = True, -1, 0.0
                for j in range(dim):
                    miss = abs(g[j]) - penalty - MARGIN * TOLERANCE * size[j]
                    if signs[j]:
                        settled &= abs(g[j] - penalty * signs[j]) <= TOLERANCE * size[j]
                    elif miss > worst:
                        joining, worst = j, miss
                if settled and joining < 0:
                    if penalty == n * alpha:
                        break
                    stage += 1
                    continue
                if settled:
                    active[count], signs[joining] = joining, np.sign(g[joining])
                    count += 1
                for i in range(count):
                    step[i] = g[active[i]] - penalty * signs[active[i]]
                _solve(gram, active[:count], factor, factored, step)
                factored, length, leaving = count, 1.0, -1
                for i in range(count):
                    if step[i] * signs[active[i]] < 0 and -w[active[i]] / step[i] < length:
                        length, leaving = -w[active[i]] / step[i], i
                for i in range(count):
                    w[active[i]] += length * step[i]
                if leaving >= 0:
                    w[active[leaving]] = signs[active[leaving]] = 0
                    count, factored = count - 1, leaving
                    for i in range(leaving, count):
                        active[i] = active[i + 1]
            for j in range(dim):
                out[b, n, j] = w[j]


@jit()
def _solve(gram: Array, active: Array, factor: Array, factored: int, vector: Array) -> None:
    """Divide `vector` by the damped G of the active columns, in place.

    `factor` is its Cholesky factor, with the diagonal inverted. Its first `factored` rows hold.
    """
    count = len(active)
    for i in range(factored, count):
        for j in range(i + 1):
            rest = gram[active[i], active[j]]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = rest * factor[j, j]
            else:
                factor[i, i] = 1 / np.sqrt(max(rest, 0) + DAMPING * gram[active[i], active[i]])
    for i in range(count):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest * factor[i, i]
    for i in range(count - 1, -1, -1):
        vector[i] *= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]
