"""The normal equations Aw = b, which `inverse` and `cholesky` solve."""

from collections.abc import Callable

from ridgelab.solvers.arrays import Array
from ridgelab.solvers.problem import Problem, Solution, require_safe_squares
from ridgelab.solvers.spectrum import largest_eigenvalue

# Rounding A costs about log10 ‖A⁻¹‖ of float64's 16 digits, once A has a unit diagonal.
LARGEST_INVERSE_NORM = 1e10

Inverse = Callable[[Array], Array]  # v ↦ A⁻¹v


def gram(problem: Problem) -> Array:
    """A, scaled to a unit diagonal so that no column's unit counts as ill-conditioning. O(nd²)."""
    n, d = problem.x.shape
    scale = (n * problem.diagonal) ** -0.5
    a = problem.x.T @ problem.x
    a.reshape(-1)[:: d + 1] += problem.penalty
    a *= scale
    a *= scale[:, None]
    return a


def solve_normal(
    problem: Problem, method: str, factor: Callable[[Array], Inverse | None]
) -> Solution:
    """Solve with `factor(A)`, which is None for a singular A. Refuse what rounding would spoil."""
    n, d = problem.x.shape
    if n < d and not problem.penalty:
        raise _refusal(method, f"singular, as x has fewer rows ({n}) than columns ({d})")
    require_safe_squares(problem, method)
    if not problem.diagonal.all():
        raise _refusal(method, f"singular, as column {int(problem.diagonal.argmin())} is all zero")
    inverse = factor(gram(problem))
    if inverse is None or largest_eigenvalue(inverse, problem.b, 3) > LARGEST_INVERSE_NORM:
        raise _refusal(method, "singular or nearly so, as the columns of x are (nearly) dependent")
    scale = problem.diagonal**0.5
    return Solution(inverse(problem.b / scale) / scale, rank=d)


def _refusal(method: str, cause: str) -> ValueError:
    return ValueError(
        f'{method} cannot solve this system: XᵀX is {cause}. Use method="qr" or "svd", which '
        "give the minimum-norm solution, or a larger penalty."
    )
