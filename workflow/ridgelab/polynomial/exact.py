"""Least squares in exact rational arithmetic, which is slow, and is used to check fits."""

import math
from collections.abc import Sequence
from fractions import Fraction

_MAX_DIGITS = 16.0  # float64 holds no more


def solve_exactly(
    matrix: Sequence[Sequence[Fraction]], right: Sequence[Fraction]
) -> list[Fraction]:
    """Solve a positive semidefinite, consistent system. Unknowns with no pivot are 0."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for k, pivot in enumerate(rows):
        for row in rows[k + 1 :] if pivot[k] else ():
            factor = row[k] / pivot[k]
            row[k:] = [a - factor * b for a, b in zip(row[k:], pivot[k:], strict=True)]
    solution = [Fraction(0)] * len(rows)
    for k, row in reversed(list(enumerate(rows))):
        if row[k]:
            solution[k] = (row[-1] - dot(row[:-1], solution)) / row[k]
    return solution


def dot(a: Sequence[Fraction], b: Sequence[Fraction]) -> Fraction:
    return sum((p * q for p, q in zip(a, b, strict=True)), Fraction(0))


def exact_coefficients(x: Sequence[float], y: Sequence[float], degree: int) -> list[Fraction]:
    """Fit a polynomial in one variable, taking each float at its exact value."""
    powers = [[Fraction(value) ** k for value in x] for k in range(2 * degree + 1)]
    moments, target = [sum(row, Fraction(0)) for row in powers], [Fraction(value) for value in y]
    size = degree + 1
    return solve_exactly(
        [moments[k : k + size] for k in range(size)], [dot(row, target) for row in powers[:size]]
    )


def correct_digits(values: Sequence[float], exact: Sequence[Fraction]) -> float:
    """Count the correct digits, 0 to 16, as −log₁₀ of the worst relative error.

    The error is absolute where the exact value is 0.
    """
    if not all(map(math.isfinite, values)):
        return 0.0
    worst = max(abs(Fraction(a) - b) / (abs(b) or 1) for a, b in zip(values, exact, strict=True))
    return 0.0 if worst >= 1 else -math.log10(max(float(worst), 10**-_MAX_DIGITS))
