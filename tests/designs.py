"""Designs that are hard to fit a polynomial to, and their fits in exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from ridgelab.polynomial.exact import dot, solve_exactly


def exact_design(x, degree, intercept=True):
    """The monomials of each row."""
    x = np.asarray(x).reshape(len(x), -1)
    powers = (
        PolynomialFeatures(degree, include_bias=intercept).fit(x.astype(float)).powers_.tolist()
    )
    return [
        [math.prod(Fraction(v) ** p for v, p in zip(row, term, strict=True)) for term in powers]
        for row in x.tolist()
    ]


def exact_fit(x, y, degree, penalty=0.0, intercept=True):
    """Coefficients, fitted values and the Gram matrix, from the raw normal equations."""
    design = exact_design(x, degree, intercept)
    columns = list(zip(*design, strict=True))
    gram = [[dot(a, b) for b in columns] for a in columns]
    for k in range(intercept, len(gram)):
        gram[k][k] += Fraction(penalty)
    target = [Fraction(value) for value in np.asarray(y).tolist()]
    coefficients = solve_exactly(gram, [dot(column, target) for column in columns])
    return coefficients, np.array([float(dot(row, coefficients)) for row in design]), gram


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
