"""The compiled loops for NumPy input. `tensor_kernels` has the same functions for tensors.

With a large X these loops wait for memory, not for arithmetic, so each reads a row only once.
X has n rows and d columns. A `rate` is a step size, and `decay` is the ridge penalty divided by n.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ridgelab.jit import jit

# Reordering a sum lets it use vector instructions. NaN and inf keep their meaning.
kernel = jit(fastmath={"reassoc", "contract"})

CACHE_LINE = 8  # float64 values in a cache line
PREFETCH_SAMPLES = 8  # how many samples ahead SGD asks for its rows
PREFETCH_COLUMNS = 128  # further along a row, the hardware's own prefetcher has taken over


@intrinsic
def _prefetch(
    _context: object, array: types.Array, offset: types.Integer
) -> tuple[Signature, Callable[..., None]]:
    """Ask the CPU to start loading `array.flat[offset]`."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
    ) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, data_cache = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(function, [address, read, keep, data_cache])

    return types.void(array, types.intp), generate


@jit(inline="always")
def _row_spacing(n: int) -> int:
    """Return the distance between the four rows that a pass over X reads together.

    Four rows share each load of w or of the sums, and one core reads memory faster in four streams
    than in one. Streams that are a power of two apart compete for the same cache sets, so the
    distance is just short of n / 4.
    """
    return n // 4 - n // 1111


@kernel
def scan(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Compute Xᵀy, each column's sum of squares, and the largest sum of squares of a row."""
    n, d = x.shape
    xy, columns, longest = np.zeros(d), np.zeros(d), 0.0
    quarter = _row_spacing(n)
    for i in range(quarter):
        a, b, c, e = x[i], x[i + quarter], x[i + 2 * quarter], x[i + 3 * quarter]
        ya, yb, yc, ye = y[i], y[i + quarter], y[i + 2 * quarter], y[i + 3 * quarter]
        sa = sb = sc = se = 0.0
        for j in range(d):
            qa, qb, qc, qe = a[j] * a[j], b[j] * b[j], c[j] * c[j], e[j] * e[j]
            sa, sb, sc, se = sa + qa, sb + qb, sc + qc, se + qe
            xy[j] += ya * a[j] + yb * b[j] + yc * c[j] + ye * e[j]
            columns[j] += qa + qb + qc + qe
        longest = max(longest, sa, sb, sc, se)
    for i in range(4 * quarter, n):
        row = 0.0
        for j in range(d):
            row += x[i, j] * x[i, j]
            xy[j] += y[i] * x[i, j]
            columns[j] += x[i, j] * x[i, j]
        longest = max(longest, row)
    return xy, columns, longest


@kernel
def residual_pass(
    x: np.ndarray, y: np.ndarray, w: np.ndarray, y_weight: float
) -> tuple[np.ndarray, float]:
    """Compute Xᵀr and rᵀr for r = Xw − y_weight · y, in one pass over X."""
    n, d = x.shape
    total, squares = np.zeros(d), 0.0
    quarter = _row_spacing(n)
    for i in range(quarter):
        a, b, c, e = x[i], x[i + quarter], x[i + 2 * quarter], x[i + 3 * quarter]
        ra = rb = rc = re = 0.0
        for j in range(d):
            ra += a[j] * w[j]
            rb += b[j] * w[j]
            rc += c[j] * w[j]
            re += e[j] * w[j]
        ra -= y_weight * y[i]
        rb -= y_weight * y[i + quarter]
        rc -= y_weight * y[i + 2 * quarter]
        re -= y_weight * y[i + 3 * quarter]
        squares += ra * ra + rb * rb + rc * rc + re * re
        for j in range(d):
            total[j] += ra * a[j] + rb * b[j] + rc * c[j] + re * e[j]
    for i in range(4 * quarter, n):
        r = -y_weight * y[i]
        for j in range(d):
            r += x[i, j] * w[j]
        squares += r * r
        for j in range(d):
            total[j] += r * x[i, j]
    return total, squares


@kernel
def gd_steps(x: np.ndarray, y: np.ndarray, w: np.ndarray, decay: float, rates: np.ndarray) -> None:
    """Update w in place, once for each rate: w ← w − rate · (Xᵀ(Xw − y) / n + decay · w)."""
    n, d = x.shape
    for rate in rates:
        total, _ = residual_pass(x, y, w, 1.0)
        for j in range(d):
            w[j] -= rate * (total[j] / n + decay * w[j])


@jit(inline="always")
def _prefetch_rows(x: np.ndarray, y: np.ndarray, order: np.ndarray, now: int) -> None:
    """Start loading the rows that SGD will use a few samples after sample `now`.

    A random row is a cache miss that the hardware cannot foresee, but the rows are drawn in
    advance.
    """
    d, last = x.shape[1], len(order) - 1
    # Touching a row twice as far ahead gets its page's address translated in time.
    _prefetch(x, order[min(now + 2 * PREFETCH_SAMPLES, last)] * d)
    later = order[min(now + PREFETCH_SAMPLES, last)]
    _prefetch(y, later)
    for j in range(0, min(d, PREFETCH_COLUMNS), CACHE_LINE):
        _prefetch(x, later * d + j)
    _prefetch(x, later * d + d - 1)


@kernel
def _single_steps(
    x: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    decay: float,
    rates: np.ndarray,
    order: np.ndarray,
    iterate_sum: np.ndarray,
) -> None:
    """Do `sgd_steps` for batches of one row. The loop that updates w also predicts the next row."""
    prediction = 0.0
    for j in range(len(w)):
        prediction += x[order[0], j] * w[j]
    for t in range(len(order)):
        _prefetch_rows(x, y, order, t)
        # With an unsigned index, numba leaves out its test for a negative one.
        i, following = np.uint64(order[t]), np.uint64(order[min(t + 1, len(order) - 1)])
        r, shrink = rates[t] * (prediction - y[i]), 1.0 - rates[t] * decay
        prediction = 0.0
        for j in range(len(w)):
            new = shrink * w[j] - r * x[i, j]
            w[j] = new
            iterate_sum[j] += new
            prediction += new * x[following, j]


@kernel
def _batch_steps(
    x: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    decay: float,
    rates: np.ndarray,
    order: np.ndarray,
    iterate_sum: np.ndarray,
) -> None:
    batch = len(order) // len(rates)
    gradient = np.zeros(len(w))
    for t in range(len(rates)):
        for s in range(t * batch, (t + 1) * batch):
            _prefetch_rows(x, y, order, s)
            i = np.uint64(order[s])
            r = -y[i]
            for j in range(len(w)):
                r += x[i, j] * w[j]
            for j in range(len(w)):
                gradient[j] += r * x[i, j]
        for j in range(len(w)):
            w[j] -= rates[t] * (gradient[j] / batch + decay * w[j])
            iterate_sum[j] += w[j]
            gradient[j] = 0.0


def sgd_steps(
    x: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    decay: float,
    rates: np.ndarray,
    rows: np.ndarray,
    iterate_sum: np.ndarray,
) -> None:
    """Update w in place as `gd_steps` does, with step t using only the rows `rows[t]`.

    Each new w is added to `iterate_sum`, for averaging.
    """
    steps = _single_steps if rows.shape[1] == 1 else _batch_steps
    steps(x, y, w, decay, rates, rows.ravel(), iterate_sum)
