"""Designs that are hard to fit a polynomial to, and their fits in exact rational arithmetic."""

import math
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np


class ExactFit(NamedTuple):
    coefficients: list  # Fractions, with 0 for a term that depends on earlier terms
    fitted: np.ndarray
    rss: Fraction
    leverages: list  # φᵀ(ΦᵀΦ)⁻¹φ for each probe φ, or None where φ is not in the rows' span


def exact_design(x, degree, intercept=True):
    """The monomials of each row, as an array of Fractions."""
    rows = [list(map(Fraction, row)) for row in np.asarray(x).reshape(len(x), -1).tolist()]
    orders = range(not intercept, degree + 1)
    return np.array(
        [
            [math.prod(term) for k in orders for term in combinations_with_replacement(row, k)]
            for row in rows
        ],
        object,
    )


def exact_fit(x, y, degree, penalty=0.0, intercept=True, probes=()):
    """Solve the raw normal equations. Integers are used throughout, since Fractions are slow."""
    columns, scales = _as_integers(exact_design(x, degree, intercept).T)
    [target], [y_scale] = _as_integers([np.asarray(y).tolist()])
    numerator, denominator = float(penalty).as_integer_ratio()
    penalties = numerator * scales**2 * (np.arange(len(scales)) >= intercept)
    gram = denominator * (columns @ columns.T) + np.diag(penalties)
    probes, probe_scales = _as_integers([scales * probe for probe in probes])
    rights = np.column_stack([denominator * (columns @ target), *probes])
    (weights, *solutions), determinant, solvable = _solve(gram, rights)

    fitted, divisor = weights @ columns, determinant * y_scale
    residuals = fitted - determinant * target
    each_probe = zip(probes, probe_scales, solutions, solvable[1:], strict=True)
    return ExactFit(
        [Fraction(weight, divisor) for weight in weights * scales],
        (fitted / divisor).astype(float),
        Fraction(residuals @ residuals, divisor**2),
        [
            Fraction(denominator * (probe @ solution), determinant * scale**2) if in_span else None
            for probe, scale, solution, in_span in each_probe
        ],
    )


def _as_integers(rows):
    """Each row times its common denominator, and those denominators."""
    ratios = [[value.as_integer_ratio() for value in row] for row in rows]
    scales = [math.lcm(*(q for _, q in row)) for row in ratios]
    scaled = [[p * (s // q) for p, q in row] for row, s in zip(ratios, scales, strict=True)]
    return np.array(scaled, object), np.array(scales, object)


def _solve(gram, rights):
    """Solve a positive semidefinite system of integers by Bareiss's elimination.

    Returns each solution times the determinant of the independent part, that determinant, and
    whether each right-hand side has a solution.
    """
    size, rows, determinant = len(gram), np.hstack([gram, rights]), 1
    for k, pivot in enumerate(rows):
        if pivot[k]:
            for j in range(k + 1, size):  # the upper triangle is enough, by symmetry
                rows[j, j:] = (rows[j, j:] * pivot[k] - pivot[j] * pivot[j:]) // determinant
            determinant = pivot[k]
    solutions, independent = np.zeros(rights.shape, object), rows.diagonal() != 0
    for k in np.flatnonzero(independent)[::-1]:
        known = rows[k, k:size] @ solutions[k:]
        solutions[k] = (determinant * rows[k, size:] - known) // rows[k, k]
    return solutions.T, determinant, (rows[~independent, size:] == 0).all(axis=0)


HARD = {
    "years": (lambda r: np.arange(1991, 2025), 6),
    "years at degree 12": (lambda r: np.arange(1991, 2025), 12),
    "seconds": (lambda r: 1726000000 + 47 * np.arange(30), 5),
    "nanoseconds": (lambda r: 1726000000 * 10**9 + r.integers(0, 2000, 30), 3),
    "unsigned": (lambda r: np.uint64(2**64 - 100) + np.arange(30, dtype=np.uint64), 2),
    "float32": (lambda r: (4e7 + 4 * np.arange(30)).astype(np.float32), 3),
    "tiny": (lambda r: 1e-20 * r.random(30), 5),
    "outlier": (lambda r: np.append(r.random(29), 1e9), 6),
    "twelve decades": (lambda r: np.logspace(-6, 6, 30), 8),
    "two clusters": (lambda r: np.append(r.random(15), 1e8 + r.random(15)), 7),
    "high degree": (lambda r: np.arange(40) / 32, 20),
    "mixed scales": (lambda r: r.normal([2000, 0, 1e9], [10, 1e-9, 1e3], (30, 3)), 2),
    "year and time": (lambda r: r.integers(0, 50, (30, 2)) + np.array([1970, 1726000000]), 4),
    "two timestamps": (lambda r: 1726000000000 + r.integers(0, 1000, (30, 2)), 3),
    "correlated": (lambda r: r.normal(size=(30, 1)) + 1e-3 * r.normal(size=(30, 2)), 2),
    "start and end": (lambda r: np.cumsum(r.integers(0, [3e7, 99], (30, 2)), 1) + 1726000000, 3),
    "a sentinel row": (lambda r: np.vstack([r.normal(size=(29, 2)), [999999, 999999]]), 2),
    "several blocks": (lambda r: r.integers(1000, 2000, 700), 4),
}


REDUNDANT = {
    "indicators": lambda t, g: [t, g % 2, 1 - g % 2],
    "indicators first": lambda t, g: [g % 2, 1 - g % 2, t],
    "a column of ones": lambda t, g: [t, 0 * g + 1],
    "Fahrenheit": lambda t, g: [t, 5 * g, 9 * g + 32],
    "another unit": lambda t, g: [t, 2 * g, 5 * g],
    "start and end": lambda t, g: [t, t + 5],
}


def beside_a_timestamp(case, start):
    rng = np.random.default_rng(0)
    elapsed, group = rng.integers(0, 3600, 30), rng.integers(0, 9, 30)
    y = np.sin(elapsed / 900) + group + rng.normal(size=30)
    return np.column_stack(REDUNDANT[case](start + elapsed, group)), y
