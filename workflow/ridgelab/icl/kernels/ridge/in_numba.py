"""Ridge at every K on the CPU, in one compiled pass.

A prompt's result does not depend on its place in the batch or on the number of threads.
"""

from functools import partial

from torch import Tensor

from ridgelab.icl.kernels.buffers import Array, aligned_zeros, into_lanes
from ridgelab.icl.kernels.lanes import load, store
from ridgelab.icl.threads import in_slices
from ridgelab.jit import jit

_PROMPT_LANES = 64  # bytes: a vector holds one number from each of 16 float32 prompts
_GROUP = 32  # a thread's slice is a multiple of this many prompts


def predict(x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    """x (B, K, D) and y (B, K) are contiguous and of one dtype; `noise_variance` is positive."""
    return posterior(x, y, noise_variance, 1)[..., 0]


def posterior(x: Tensor, y: Tensor, noise_variance: float, width: int) -> Tensor:
    """The first `width` of the posterior's 2 + D numbers, for each prompt and K."""
    out = y.new_empty(*y.shape, width)
    kernel = partial(_ridge, x.numpy(), y.numpy(), noise_variance, out.numpy())
    in_slices(kernel, len(x), _GROUP, x.numel() * x.shape[2])
    return out


@jit()
def _ridge(x: Array, y: Array, variance: float, out: Array, start: int, stop: int) -> None:
    """Recursive least squares, with a prompt in each lane.

    The posterior covariance is kept as P = U diag(d) Uᵀ, with U unit upper triangular (Bierman's
    update). That costs what updating P does, and does not lose P's small eigenvalues to rounding.
    A sweep over U's columns updates U and d, and builds up u = Px and the variance of the
    next label, σ² + x·u.
    """
    size = _PROMPT_LANES
    prompts, points, dim = x.shape
    flat = x.reshape(prompts, points * dim)
    xs, ys = aligned_zeros(points * dim, size, x), aligned_zeros(points, size, x)
    upper = aligned_zeros(dim * (dim - 1) // 2, size, x)
    w, u = aligned_zeros(dim, size, x), aligned_zeros(dim, size, x)
    d, f = aligned_zeros(dim, size, x), aligned_zeros(dim, size, x)
    width = out.shape[2]
    results, flat_out = aligned_zeros(points * width, size, x), out.reshape(prompts, points * width)
    zero = load(w, 0, size)
    for first in range(start, stop, w.shape[1]):
        count = min(w.shape[1], stop - first)
        into_lanes(flat, first, count, xs)
        into_lanes(y, first, count, ys)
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
            store(results, k * width, prediction)
            if k == points - 1 and width == 1:
                break
            for j in range(width - 2):
                store(results, k * width + 2 + j, load(w, j, size))
            label_variance, column = zero + variance, 0
            inverse = 1 / label_variance
            for j in range(dim):
                f_j = load(f, j, size)
                v_j, pull = load(d, j, size) * f_j, inverse * f_j
                for i in range(j):
                    old, u_i = load(upper, column + i, size), load(u, i, size)
                    store(upper, column + i, old - pull * u_i)
                    store(u, i, u_i + old * v_j)
                store(u, j, v_j)
                inverse = 1 / (label_variance + f_j * v_j)
                store(d, j, load(d, j, size) * (label_variance * inverse))
                label_variance += f_j * v_j
                column += j
            if width > 1:
                store(results, k * width + 1, label_variance)
            for j in range(dim):
                store(w, j, load(w, j, size) + residual * inverse * load(u, j, size))
        for lane in range(count):
            for entry in range(points * width):
                flat_out[first + lane, entry] = results[entry, lane]
