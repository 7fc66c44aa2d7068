"""Ridge and dMMSE on the CPU, each in one compiled pass that gives the prediction at every K.

A prompt's result does not depend on its place in the batch or on the number of threads.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ridgelab.icl.lanes import exp2, load, smallest, store, total, transpose_block
from ridgelab.icl.threads import in_slices
from ridgelab.jit import jit

Array = NDArray[Any]
_PROMPT_LANES = 64  # bytes: ridge's vectors hold one number from each of 16 float32 prompts
_TASK_LANES = 256  # bytes: dMMSE's hold one number from each of 64 float32 tasks
_GROUP = 32  # prompts that share a tile of tasks while it is in the cache


def ridge(x: Array, y: Array, noise_variance: float) -> Array:
    """x (B, K, D) and y (B, K) are contiguous and of one dtype; `noise_variance` is positive."""
    out = np.empty_like(y)
    in_slices(partial(_ridge, x, y, noise_variance, out), len(x), _GROUP, x.size * x.shape[2])
    return out


def dmmse(x: Array, y: Array, pool: Array, noise_variance: float) -> Array:
    """The same, with `pool` (M, D). `noise_variance` may be 0."""
    largest = float(np.finfo(x.dtype).max)
    sharpness = min(math.log2(math.e) / 2 / noise_variance, largest) if noise_variance else largest
    # All the tasks that lie this far behind the best weigh under 2^-20 together (float64: 2^-40).
    reach = (math.log2(len(pool)) + 5 * x.itemsize) / sharpness
    out = np.empty_like(y)
    kernel = partial(_dmmse, x, y, pool, sharpness, reach, out)
    in_slices(kernel, len(x), _GROUP, x.size * max(len(pool), 64))
    return out


@jit()
def _vectors(count: int, size: int, like: Array) -> Array:
    """Zeros for `count` vectors of `size` bytes, none of which straddles two cache lines."""
    lanes = size // like.itemsize
    space = np.zeros((count + 1) * lanes, like.dtype)
    start = (-np.int64(space.ctypes.data) % 64) // like.itemsize
    return space[start : start + count * lanes].reshape(count, lanes)


@jit()
def _transpose(rows: Array, first: int, count: int, vectors: Array) -> None:
    """Put each of `count` rows in a lane of `vectors`."""
    length, whole = rows.shape[1], 0
    if count == vectors.shape[1]:
        whole = length - length % 4
        for lane in range(0, count, 32 // rows.itemsize):
            for index in range(0, whole, 4):
                transpose_block(rows, first + lane, index, vectors, lane)
    for lane in range(count):
        for index in range(whole, length):
            vectors[index, lane] = rows[first + lane, index]


@jit()
def _ridge(x: Array, y: Array, variance: float, out: Array, start: int, stop: int) -> None:
    """Recursive least squares, with a prompt in each lane.

    The posterior covariance is kept as P = U diag(d) Uᵀ, with U unit upper triangular (Bierman's
    update). That costs what updating P does, and does not lose P's small eigenvalues to rounding.
    A sweep over U's columns updates U and d, and builds up u = Px and spread = σ² + x·u.
    """
    size = _PROMPT_LANES
    prompts, points, dim = x.shape
    flat = x.reshape(prompts, points * dim)
    xs, ys = _vectors(points * dim, size, x), _vectors(points, size, x)
    upper = _vectors(dim * (dim - 1) // 2, size, x)
    w, u = _vectors(dim, size, x), _vectors(dim, size, x)
    d, f = _vectors(dim, size, x), _vectors(dim, size, x)
    zero = load(w, 0, size)
    for first in range(start, stop, w.shape[1]):
        count = min(w.shape[1], stop - first)
        _transpose(flat, first, count, xs)
        _transpose(y, first, count, ys)
        for entry in range(len(upper)):
            store(upper, entry, zero)
        for j in range(dim):
            store(w, j, zero)
            store(d, j, zero + 1)
        for k in range(points):
            prediction, column = zero, 0
            for j in range(dim):  # f = Uᵀx
                f_j = load(xs, k * dim + j, size)
                prediction += load(w, j, size) * f_j
                for i in range(j):
                    f_j += load(upper, column + i, size) * load(xs, k * dim + i, size)
                store(f, j, f_j)
                column += j
            residual = load(ys, k, size) - prediction
            store(ys, k, prediction)
            if k == points - 1:
                break
            spread, column = zero + variance, 0
            inverse = 1 / spread
            for j in range(dim):
                f_j = load(f, j, size)
                v_j, pull = load(d, j, size) * f_j, inverse * f_j
                for i in range(j):
                    old, u_i = load(upper, column + i, size), load(u, i, size)
                    store(upper, column + i, old - pull * u_i)
                    store(u, i, u_i + old * v_j)
                store(u, j, v_j)
                inverse = 1 / (spread + f_j * v_j)
                store(d, j, load(d, j, size) * (spread * inverse))
                spread += f_j * v_j
                column += j
            for j in range(dim):
                store(w, j, load(w, j, size) + residual * inverse * load(u, j, size))
        for lane in range(count):
            for k in range(points):
                out[first + lane, k] = ys[k, lane]


@jit()
def _dmmse(
    x: Array,
    y: Array,
    pool: Array,
    sharpness: float,
    reach: float,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """An online softmax over tiles of the pool, with a task in each lane.

    A task weighs 2^(sharpness · (best − error)), where `error` is its running sum of squared
    residuals and `best` the least so far at that K. Errors only grow with K, so a tile that is out
    of `reach` of the best at the last K is out of reach at every K still to come.
    """
    size = _TASK_LANES
    _, points, dim = x.shape
    tile, padding = _vectors(dim, size, x), _vectors(1, size, x)
    zero, lanes = load(tile, 0, size), tile.shape[1]
    for first in range(start, stop, _GROUP):
        count = min(_GROUP, stop - first)
        best = np.full((count, points), np.inf)
        mass, moment = np.zeros((count, points)), np.zeros((count, points))
        for task in range(0, len(pool), lanes):
            tasks = min(lanes, len(pool) - task)
            _transpose(pool, task, tasks, tile)
            padding[0, :tasks], padding[0, tasks:] = 0, np.inf
            for b in range(count):
                error, limit = load(padding, 0, size), best[b, points - 1] + reach
                for k in range(points):
                    least = smallest(error)
                    if least > limit:
                        break
                    prediction = zero
                    for i in range(dim):
                        prediction += x[first + b, k, i] * load(tile, i, size)
                    if least < best[b, k]:
                        shrink = np.exp2((least - best[b, k]) * sharpness)
                        mass[b, k] *= shrink
                        moment[b, k] *= shrink
                        best[b, k] = least
                    if least <= best[b, k] + reach:
                        weight = exp2((best[b, k] - error) * sharpness)
                        mass[b, k] += total(weight)
                        moment[b, k] += total(weight * prediction)
                    residual = y[first + b, k] - prediction
                    error += residual * residual
        for b in range(count):
            for k in range(points):
                out[first + b, k] = moment[b, k] / mass[b, k]
