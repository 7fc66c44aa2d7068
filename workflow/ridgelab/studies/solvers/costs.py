"""What each solver costs in theory, in floating-point operations and in memory.

X has n rows and d columns, and an iterative solver takes k steps.
"""

from typing import NamedTuple


class Term(NamedTuple):
    """One term of an operation count. For example, `Term(2, n=1, d=2)` is 2nd²."""

    factor: float
    n: int = 0
    d: int = 0
    k: int = 0

    def at(self, n: float, d: float, k: float) -> float:
        """Evaluate the term. Arrays of sizes work too."""
        return self.factor * n**self.n * d**self.d * k**self.k


class Cost(NamedTuple):
    """The operations and memory that one solver needs."""

    stages: dict[str, Term]  # the parts that can be timed apart
    rest: tuple[Term, ...]  # what else a call of `solve` does
    copies: int = 0  # how many copies of X a call makes


SCAN = Term(5, n=1, d=1)  # the input check
LAST_CHECK = Term(4, n=1, d=1)  # the final pass over X, which looks for divergence
GRAM = Term(1, n=1, d=2)  # building XᵀX

COSTS = {
    "inverse": Cost({"gram": GRAM, "factor": Term(8 / 3, d=3)}, (SCAN,)),
    "cholesky": Cost({"gram": GRAM, "factor": Term(1 / 3, d=3)}, (SCAN,)),
    "qr": Cost({}, (SCAN, Term(2, n=1, d=2)), copies=2),
    "svd": Cost({}, (SCAN, Term(6, n=1, d=2), Term(20, d=3)), copies=5),
    "gd": Cost({"iterate": Term(4, n=1, d=1, k=1)}, (SCAN, LAST_CHECK)),
    "sgd": Cost({"iterate": Term(4, d=1, k=1)}, (SCAN, LAST_CHECK)),
}


def is_iterative(solver: str) -> bool:
    return any(term.k for term in terms(solver, "total"))


def terms(solver: str, stage: str) -> list[Term]:
    """List the terms of one stage, or of a whole call of `solve` if `stage` is "total"."""
    cost = COSTS[solver]
    return [*cost.stages.values(), *cost.rest] if stage == "total" else [cost.stages[stage]]


def operations(solver: str, stage: str, n: float, d: float, k: float = 0) -> float:
    return sum(term.at(n, d, k) for term in terms(solver, stage))


def peak_bytes(solver: str, stage: str, n: int, d: int) -> int:
    """Estimate from above the memory that one call holds at once, X included."""
    squares = 0 if is_iterative(solver) else 6 * d * d
    return 8 * (squares + (0 if stage == "factor" else n * (d + 2) * (1 + COSTS[solver].copies)))


def entrants(solvers: list[str], n: int, d: int, max_operations: float) -> list[str]:
    """List the solvers that run in the race at this size.

    A direct solver cannot be stopped once it has lost. So direct solvers that need over
    `max_operations` are left out, apart from the cheapest, which always runs.
    """
    direct = {name: operations(name, "total", n, d) for name in solvers if not is_iterative(name)}
    limit = max(max_operations, min(direct.values(), default=0))
    return [name for name in solvers if direct.get(name, 0) <= limit]
