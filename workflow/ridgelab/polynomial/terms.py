"""The monomials of a polynomial: their order, their number and their names."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, groupby

MAX_TERMS = 2000  # the solve is cubic in the terms, and takes seconds at this size

Term = tuple[int, ...]  # a monomial's factors in order: (0, 0, 2) is x₀²·x₂, and () is 1


def count_terms(variables: int, degree: int, intercept: bool = True) -> int:
    return math.comb(variables + degree, degree) - (not intercept)


def check_size(variables: int, degree: int, intercept: bool = True) -> None:
    """Refuse a model that has no terms, or more than `MAX_TERMS`."""
    count = count_terms(variables, degree, intercept)
    if count == 0:
        raise ValueError("degree 0 without an intercept has no terms")
    if count > MAX_TERMS:
        raise ValueError(
            f"degree {degree} in {variables} variable{'s' * (variables > 1)} has {count} terms, "
            f"and the limit is {MAX_TERMS}: lower the degree or use fewer variables"
        )


@lru_cache(maxsize=64)
def list_terms(variables: int, degree: int) -> tuple[Term, ...]:
    """List every monomial up to a total degree, constant first, in scikit-learn's order."""
    return tuple(
        term
        for order in range(degree + 1)
        for term in combinations_with_replacement(range(variables), order)
    )


def name_term(term: Term, names: Sequence[str]) -> str:
    """Write a monomial as text, such as `1`, `age` or `age^2*weight`."""
    powers = [(names[variable], len(list(group))) for variable, group in groupby(term)]
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers) or "1"
