"""A basis for polynomials that is well conditioned on the data, wherever the data lie.

Each variable gets Newton's polynomials 1, (x − z₀), (x − z₀)(x − z₁), … with nodes z taken from its
own values in Leja's order: the next node is where the last polynomial is largest. That is Gaussian
elimination with pivoting on the Vandermonde matrix, so offsets, units, clusters and outliers cost
no accuracy. Several variables get the products of these, one for each monomial.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ridgelab.jit import jit
from ridgelab.polynomial import kernels
from ridgelab.polynomial.kernels import Wide
from ridgelab.polynomial.terms import Term, list_terms

# Basis function 0 is 1. Function k is function `parent` times (x[variable] − node)·scale.
STEP = np.dtype([("parent", "i8"), ("variable", "i8"), ("node", "c16"), ("scale", "f8")])
Steps = NDArray[np.void]


def newton_basis(x: Wide, degree: int) -> Steps:
    """The basis for x of shape (variables, rows)."""
    factors = [_leja(column, degree) for column in x]
    places = _places(len(x), degree)
    steps = np.zeros(len(places), STEP)
    for k, term in enumerate(list(places)[1:], 1):
        variable, level = term[-1], term.count(term[-1]) - 1
        nodes, scales = factors[variable]
        steps[k] = places[term[:-1]], variable, nodes[level], scales[level]
    return steps


def in_monomials(steps: Steps, shear: NDArray[np.float64], degree: int) -> Wide:
    """The matrix that turns weights of the basis for shear @ x into coefficients of monomials."""
    return kernels.monomials(steps, shear, _raised(len(shear), degree)).T


def through_origin(at_origin: Wide, lengths: NDArray[np.float64]) -> Wide:
    """Combinations of the basis, one a row, that span the polynomials with no constant term.

    Each function is cancelled at the origin by the earlier one that does so with the least change
    on the data, where `lengths` are their norms. This pivoting keeps the basis well conditioned.
    """
    mix, best = np.zeros((len(lengths) - 1, len(lengths)), np.complex128), 0
    sizes = np.abs(at_origin.real)
    for k, row in enumerate(mix, 1):
        scale = math.ldexp(1.0, -math.frexp(max(sizes[k], sizes[best]))[1])
        row[k], row[best] = at_origin[best] * scale, -at_origin[k] * scale
        if sizes[k] * lengths[best] > sizes[best] * lengths[k]:
            best = k
    return mix


def _places(variables: int, degree: int) -> dict[Term, int]:
    return {term: place for place, term in enumerate(list_terms(variables, degree))}


@lru_cache(maxsize=64)
def _raised(variables: int, degree: int) -> NDArray[np.int64]:
    places = _places(variables, degree)
    lower = [term for term in places if len(term) < degree]
    raised = [places[tuple(sorted((*term, v)))] for term in lower for v in range(variables)]
    return np.array(raised, np.int64).reshape(-1, variables)


@jit()
def _leja(x: Wide, degree: int) -> tuple[Wide, NDArray[np.float64]]:
    """Nodes, and powers of two (which multiply exactly) that keep each polynomial within ±1."""
    nodes, scales, size = np.zeros(degree, np.complex128), np.ones(degree), np.ones(len(x))
    mean, nearest, node, scale = 0.0, math.inf, 0j, 1.0
    for value in x:
        mean += value.real
    mean /= len(x)
    for value in x:  # start near the mean: products of centred variables are the least alike
        if abs(value.real - mean) < nearest:
            nearest, node = abs(value.real - mean), value
    for k in range(degree):
        largest, place = 0.0, 0
        for i in range(len(x)):
            size[i] *= scale
            size[i] *= abs((x[i].real - node.real) + (x[i].imag - node.imag))
            if size[i] > largest:
                largest, place = size[i], i
        scale = math.ldexp(1.0, -math.frexp(largest)[1])
        nodes[k], scales[k], node = node, scale, x[place]
    return nodes, scales
