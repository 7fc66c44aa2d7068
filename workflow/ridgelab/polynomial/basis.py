"""A basis for polynomials that is well conditioned on the data, wherever the data lie.

Each variable gets Newton's polynomials 1, (x − z₀), (x − z₀)(x − z₁), … with nodes z taken from its
own values in Leja's order: the next node is where the last polynomial is largest. That is Gaussian
elimination with pivoting on the Vandermonde matrix, so offsets, units, clusters and outliers cost
no accuracy. Several variables get the products of these, one for each monomial.
Complex numbers hold double-double values: the value is `real + imag` (see `kernels.py`).
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ridgelab.jit import jit
from ridgelab.polynomial import kernels
from ridgelab.polynomial.kernels import DoubleDouble
from ridgelab.polynomial.terms import Term, list_terms

# Basis function 0 is 1. Function k is function `parent` times (x[variable] − node)·scale.
STEP = np.dtype([("parent", "i8"), ("variable", "i8"), ("node", "c16"), ("scale", "f8")])
Steps = NDArray[np.void]


def newton_basis(x: DoubleDouble, degree: int) -> Steps:
    """Build the steps that define the basis, for x of shape (variables, rows)."""
    factors = [_leja_nodes(column, degree) for column in x]
    indices = _term_indices(len(x), degree)
    steps = np.zeros(len(indices), STEP)
    for k, term in enumerate(list(indices)[1:], 1):
        variable, level = term[-1], term.count(term[-1]) - 1
        nodes, scales = factors[variable]
        steps[k] = indices[term[:-1]], variable, nodes[level], scales[level]
    return steps


def in_monomials(steps: Steps, shear: NDArray[np.float64], degree: int) -> DoubleDouble:
    """Build the matrix that turns weights of the basis in shear @ x into raw coefficients."""
    return kernels.monomials(steps, shear, _product_indices(len(shear), degree)).T


def through_origin(at_origin: DoubleDouble, lengths: NDArray[np.float64]) -> DoubleDouble:
    """Combine the basis functions, one combination a row, to span the polynomials with p(0) = 0.

    Each basis function is combined with one earlier function so that their values at the origin
    cancel. The partner is the one whose value at the origin is largest relative to its norm on the
    data (`lengths`), since it changes the function least there. This pivoting keeps the basis well
    conditioned.
    """
    combinations, best = np.zeros((len(lengths) - 1, len(lengths)), np.complex128), 0
    sizes = np.abs(at_origin.real)
    for k, row in enumerate(combinations, 1):
        scale = math.ldexp(1.0, -math.frexp(max(sizes[k], sizes[best]))[1])
        row[k], row[best] = at_origin[best] * scale, -at_origin[k] * scale
        if sizes[k] * lengths[best] > sizes[best] * lengths[k]:
            best = k
    return combinations


def _term_indices(variables: int, degree: int) -> dict[Term, int]:
    return {term: index for index, term in enumerate(list_terms(variables, degree))}


@lru_cache(maxsize=64)
def _product_indices(variables: int, degree: int) -> NDArray[np.int64]:
    """Tabulate at [j, v] the index of monomial j times variable v, for j below the top degree."""
    indices = _term_indices(variables, degree)
    lower = [term for term in indices if len(term) < degree]
    products = [indices[tuple(sorted((*term, v)))] for term in lower for v in range(variables)]
    return np.array(products, np.int64).reshape(-1, variables)


@jit()
def _leja_nodes(x: DoubleDouble, degree: int) -> tuple[DoubleDouble, NDArray[np.float64]]:
    """Choose the nodes, and powers of two (exact factors) that keep each polynomial within ±1."""
    nodes, scales, magnitude = np.zeros(degree, np.complex128), np.ones(degree), np.ones(len(x))
    mean, nearest, node, scale = 0.0, math.inf, 0j, 1.0
    for value in x:
        mean += value.real
    mean /= len(x)
    for value in x:  # start near the mean: products of centred variables are the least alike
        if abs(value.real - mean) < nearest:
            nearest, node = abs(value.real - mean), value
    for k in range(degree):
        largest, index = 0.0, 0
        for i in range(len(x)):
            magnitude[i] *= scale
            magnitude[i] *= abs((x[i].real - node.real) + (x[i].imag - node.imag))
            if magnitude[i] > largest:
                largest, index = magnitude[i], i
        scale = math.ldexp(1.0, -math.frexp(largest)[1])
        nodes[k], scales[k], node = node, scale, x[index]
    return nodes, scales
