"""The fit's compiled loops, in double-double arithmetic (about 31 digits).

A number is the unevaluated sum of two floats, stored as the `real` (high) and `imag` (low) halves
of a complex128. NumPy can then slice, stack and negate arrays of them, and `.real` rounds them to
float64. Sums and products must go through this module.

Φ is the design matrix: a row for each row of data, and a column for each basis function in `steps`.
"""

import math

import numpy as np
from numba import types
from numba.core.typing import Signature
from numba.extending import intrinsic
from numpy.typing import NDArray

from ridgelab.jit import jit

DoubleDouble = NDArray[np.complex128]
Floats = NDArray[np.float64]
BLOCK = 256  # rows expanded at a time, so that the design matrix is never stored


@intrinsic
def _fma(_context: object, a: types.Type, b: types.Type, c: types.Type) -> tuple[Signature, object]:
    """Compute a·b + c with one rounding."""
    return types.float64(a, b, c), lambda _c, builder, _s, values: builder.fma(*values)


@intrinsic
def _add_in_any_order(_context: object, a: types.Type, b: types.Type) -> tuple[Signature, object]:
    """Add a + b, in a sum that may be vectorised. `fastmath` would also cancel the error terms."""
    flags = ["reassoc", "nsz"]
    return types.float64(a, b), lambda _c, builder, _s, values: builder.fadd(*values, flags=flags)


@jit()
def add(a: complex, b: complex) -> complex:
    total = a.real + b.real
    part = total - a.real
    low = (a.real - (total - part)) + (b.real - part) + (a.imag + b.imag)  # Knuth's two-sum
    high = total + low
    return complex(high, low - (high - total))


@jit()
def _multiply(a: complex, b: complex) -> complex:
    product = a.real * b.real
    low = _fma(a.real, b.imag, _fma(a.imag, b.real, _fma(a.real, b.real, -product)))
    high = product + low
    return complex(high, low - (high - product))


@jit()
def _divide(a: complex, b: complex) -> complex:
    guess = complex(a.real / b.real)
    return add(guess, complex(add(a, -_multiply(guess, b)).real / b.real))


@jit()
def _dot(a: Floats, a_low: Floats, b: Floats, b_low: Floats, bound: float) -> complex:
    """Compute Σ aᵢbᵢ, to about 1e-30 of `bound`, which must be at least Σ|aᵢbᵢ|.

    Adding and subtracting 4·bound rounds every product to one grid, on which sums are exact in any
    order (Rump, Ogita and Oishi's extraction). What is left over is small enough to sum in float64.
    """
    grid, coarse, fine = 4 * bound, 0.0, 0.0
    for i in range(len(a)):
        part = _fma(a[i], b[i], grid) - grid
        rest = _fma(a[i], b_low[i], _fma(a_low[i], b[i], _fma(a[i], b[i], -part)))
        coarse, fine = _add_in_any_order(coarse, part), _add_in_any_order(fine, rest)
    return add(complex(coarse), complex(fine))


@jit()
def _sum_abs_products(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total = _add_in_any_order(total, abs(a[i] * b[i]))
    return total


@jit()
def _dot_double_double(a: DoubleDouble, b: DoubleDouble) -> complex:
    return _dot(a.real, a.imag, b.real, b.imag, _sum_abs_products(a.real, b.real))


@jit()
def _matmul(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    out = np.zeros((len(a), b.shape[1]), np.complex128)
    for i in range(len(a)):
        for k in range(len(b)):
            factor = a[i, k]
            if factor.real != 0:
                for j in range(b.shape[1]):
                    out[i, j] = add(out[i, j], _multiply(factor, b[k, j]))
    return out


def matmul(a: NDArray[np.inexact], b: NDArray[np.inexact]) -> DoubleDouble:
    """Compute a @ b, for a matrix or vector b. The zeros of a are skipped."""
    columns = np.ascontiguousarray(b, np.complex128).reshape(len(b), -1)
    return _matmul(np.ascontiguousarray(a, np.complex128), columns).reshape(len(a), *b.shape[1:])


@jit()
def _evaluate_block(
    x: DoubleDouble, start: int, steps: NDArray[np.void], high: Floats, low: Floats
) -> int:
    """Write the basis at the block of rows from `start`, and return the number of those rows.

    The high and low halves go to separate arrays, so that loops over them can be vectorised.
    """
    rows = min(BLOCK, x.shape[1] - start)
    for k in range(1, len(steps)):
        column, parent = x[steps[k].variable, start : start + rows], steps[k].parent
        node, scale = steps[k].node, steps[k].scale
        for i in range(rows):
            gap = add(column[i], -node)
            gap = complex(gap.real * scale, gap.imag * scale)
            value = _multiply(complex(high[parent, i], low[parent, i]), gap)
            high[k, i], low[k, i] = value.real, value.imag
    return rows


@jit()
def extent(x: DoubleDouble) -> DoubleDouble:
    """Find the least and the greatest value in each row of x, as the two columns of the result."""
    out = np.empty((len(x), 2), np.complex128)
    for k, row in enumerate(x):
        least = greatest = row[0]
        for value in row:
            if (value.real, value.imag) < (least.real, least.imag):
                least = value
            if (value.real, value.imag) > (greatest.real, greatest.imag):
                greatest = value
        out[k, 0], out[k, 1] = least, greatest
    return out


@jit()
def design(x: DoubleDouble, steps: NDArray[np.void]) -> DoubleDouble:
    """Compute Φᵀ, for x of shape (variables, rows)."""
    out = np.empty((len(steps), x.shape[1]), np.complex128)
    high, low = np.ones((len(steps), BLOCK)), np.zeros((len(steps), BLOCK))
    for start in range(0, x.shape[1], BLOCK):
        rows = _evaluate_block(x, start, steps, high, low)
        for k in range(len(steps)):
            for i in range(rows):
                out[k, start + i] = complex(high[k, i], low[k, i])
    return out


@jit()
def gram(x: DoubleDouble, steps: NDArray[np.void]) -> DoubleDouble:
    """Compute ΦᵀΦ, for x of shape (variables, rows)."""
    size = len(steps)
    out, norms = np.zeros((size, size), np.complex128), np.zeros(size)
    high, low = np.ones((size, BLOCK)), np.zeros((size, BLOCK))
    for start in range(0, x.shape[1], BLOCK):
        rows = _evaluate_block(x, start, steps, high, low)
        for k in range(size):
            row = high[k, :rows]
            norms[k] = math.sqrt(_sum_abs_products(row, row))
            for j in range(k + 1):
                out[k, j] = add(out[k, j], _dot(row, low[k], high[j], low[j], norms[k] * norms[j]))
    for k in range(size):
        for j in range(k):
            out[j, k] = out[k, j]
    return out


@jit()
def evaluate(x: DoubleDouble, steps: NDArray[np.void], weights: DoubleDouble) -> DoubleDouble:
    """Compute Φ @ weights, for x of shape (variables, rows)."""
    out = np.zeros(x.shape[1], np.complex128)
    high, low = np.ones((len(steps), BLOCK)), np.zeros((len(steps), BLOCK))
    for start in range(0, x.shape[1], BLOCK):
        rows, total = _evaluate_block(x, start, steps, high, low), out[start : start + BLOCK]
        for k, weight in enumerate(weights):
            for i in range(rows):
                total[i] = add(total[i], _multiply(weight, complex(high[k, i], low[k, i])))
    return out


@jit()
def monomials(steps: NDArray[np.void], shear: Floats, products: NDArray[np.int64]) -> DoubleDouble:
    """Expand basis function k, of the variables shear @ x, in raw monomials of x, as row k.

    Monomial j times xᵥ is monomial `products[j, v]`.
    """
    out = np.zeros((len(steps), len(steps)), np.complex128)
    out[0, 0] = 1
    for k in range(1, len(steps)):
        step = steps[k]
        for j in range(step.parent + 1):
            value = out[step.parent, j] * step.scale
            out[k, j] = add(out[k, j], -_multiply(value, step.node))
            for v, factor in enumerate(shear[step.variable]):
                if factor != 0:
                    higher = products[j, v]
                    out[k, higher] = add(out[k, higher], _multiply(value, complex(factor)))
    return out


@jit()
def back_substitute(upper: DoubleDouble, b: DoubleDouble, out: DoubleDouble) -> None:
    """Solve the first len(b) equations of upper @ out = b, skipping those with no pivot."""
    size = len(b)
    for j in range(size - 1, -1, -1):
        if upper[j, j].real != 0:
            known = _dot_double_double(upper[j, j + 1 : size], out[j + 1 : size])
            out[j] = _divide(add(b[j], -known), upper[j, j])


@jit()
def cholesky(gram: DoubleDouble, noise: NDArray[np.float64]) -> tuple[DoubleDouble, DoubleDouble]:
    """Find R with RᵀR = ΦᵀΦ, and in row k the regression of Φ's column k on the earlier columns.

    Column j is trusted to within a vector of length `noise[j]`. A column whose residual could come
    from that noise is dependent: its row of R is zero, and no later regression uses it.
    """
    size = len(gram)
    upper, lower = np.zeros((size, size), np.complex128), np.zeros((size, size), np.complex128)
    regressions = np.zeros((size, size), np.complex128)
    for k in range(size):
        row, uncertainty = lower[k, :k], noise[k]
        for j in range(k):
            if upper[j, j].real != 0:
                known = _dot_double_double(lower[j, :j], row)
                row[j] = upper[j, k] = _divide(add(gram[k, j], -known), upper[j, j])
        back_substitute(upper, row, regressions[k])
        for j in range(k):
            uncertainty += abs(regressions[k, j].real) * noise[j]
        pivot = add(gram[k, k], -_dot_double_double(row, row))
        if pivot.real > uncertainty * uncertainty:
            root = complex(math.sqrt(pivot.real))
            upper[k, k] = add(root, _divide(pivot, root)) * 0.5  # one Newton step
    return upper, regressions


@jit()
def eliminate(a: DoubleDouble) -> tuple[DoubleDouble, DoubleDouble, NDArray[np.int64]]:
    """Factor a by Gaussian elimination with complete pivoting: Lᵀ, U and `order`. Destroys a.

    a = L @ U, where |L| ≤ 1 and U[:, order] is upper triangular.
    """
    rows, size = a.shape
    lower, upper = np.zeros((size, rows), np.complex128), np.zeros((size, size), np.complex128)
    order = np.zeros(size, np.int64)
    for k in range(size):
        largest, p, q = -1.0, 0, 0
        for i in range(rows):
            for j in range(size):
                if abs(a[i, j].real) > largest:
                    largest, p, q = abs(a[i, j].real), i, j
        order[k], pivot = q, upper[k]
        for j in range(size):
            pivot[j], a[p, j] = a[p, j], 0
        lower[k, p] = 1
        for i in range(rows):
            if a[i, q].real != 0:
                lower[k, i] = factor = _divide(a[i, q], pivot[q])
                for j in range(size):
                    a[i, j] = add(a[i, j], -_multiply(factor, pivot[j]))
                a[i, q] = 0
    return lower, upper, order
