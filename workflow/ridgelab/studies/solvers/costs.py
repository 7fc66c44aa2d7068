"""What theory says that each solver costs, in floating-point operations and in memory."""

from typing import Any, NamedTuple


class Term(NamedTuple):
    """`factor` times n, d and k, each to its power."""

    factor: float
    n: int = 0
    d: int = 0
    k: int = 0

    def at(self, n: Any, d: Any, k: Any) -> Any:
        return self.factor * n**self.n * d**self.d * k**self.k


class Cost(NamedTuple):
    stages: dict[str, Term]  # the parts that can be timed apart
    rest: tuple[Term, ...]  # what else a call of `solve` does
    copies: int = 0  # how many copies of X a call makes


SCAN = Term(5, n=1, d=1)  # the input check
LAST_CHECK = Term(4, n=1, d=1)  # the final pass over X, which looks for divergence
GRAM = Term(1, n=1, d=2)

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
    cost = COSTS[solver]
    return [*cost.stages.values(), *cost.rest] if stage == "total" else [cost.stages[stage]]


def operations(solver: str, stage: str, n: float, d: float, k: float = 0) -> float:
    return sum(term.at(n, d, k) for term in terms(solver, stage))


def peak_bytes(solver: str, stage: str, n: int, d: int) -> int:
    """An upper estimate of what one call holds at once, X included."""
    squares = 0 if is_iterative(solver) else 6 * d * d
    return 8 * (squares + (0 if stage == "factor" else n * (d + 2) * (1 + COSTS[solver].copies)))


def entrants(solvers: list[str], n: int, d: int, max_operations: float) -> list[str]:
    """The solvers that run in a race at this size.

    A direct solver cannot be stopped once it has lost. So those that need over `max_operations` are
    left out, apart from the cheapest direct solver, which always runs.
    """
    direct = {name: operations(name, "total", n, d) for name in solvers if not is_iterative(name)}
    limit = max(max_operations, min(direct.values(), default=0))
    return [name for name in solvers if direct.get(name, 0) <= limit]
