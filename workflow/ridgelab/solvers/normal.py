"""The solvers `inverse` and `cholesky`, which form the normal equations Aw = b and solve them.

For X of n rows and d columns, each takes O(nd² + d³) time. Each needs independent columns or a
ridge penalty. `problem.py` defines A and b.
"""

from collections.abc import Callable

from ridgelab.solvers.arrays import (
    Array,
    cholesky_upper,
    largest_eigenvalue,
    namespace,
    solve_upper,
)
from ridgelab.solvers.problem import Options, Problem, Solution, require_safe_squares

# Rounding A costs about log10 ‖A⁻¹‖ of float64's 16 digits, once A has a unit diagonal.
LARGEST_INVERSE_NORM = 1e10

Inverse = Callable[[Array], Array]  # the function v ↦ A⁻¹v


def inverse(problem: Problem, options: Options) -> Solution:
    """Solve by the textbook's formula w = A⁻¹b, like `scipy.linalg.inv(A) @ b`."""
    return solve_normal(problem, "inverse", factor_inverse)


def cholesky(problem: Problem, options: Options) -> Solution:
    """Solve through the Cholesky factorisation A = RᵀR, like `scipy.linalg.cho_solve`."""
    return solve_normal(problem, "cholesky", factor_cholesky)


def factor_inverse(a: Array) -> Inverse | None:
    """Invert A. Return the function v ↦ A⁻¹v, or None if A is singular."""
    linalg = namespace(a).linalg
    try:
        inverted = linalg.inv(a)
    except linalg.LinAlgError:
        return None
    return lambda v: inverted @ v


def factor_cholesky(a: Array) -> Inverse | None:
    """Factor A. Return the function v ↦ A⁻¹v, or None if A is not positive definite."""
    r = cholesky_upper(a)
    if r is None:
        return None
    return lambda v: solve_upper(r, solve_upper(r, v, transposed=True))


def solve_normal(
    problem: Problem, method: str, factor: Callable[[Array], Inverse | None]
) -> Solution:
    """Solve Aw = b with `factor`, or raise ValueError if rounding would spoil the answer.

    `factor(A)` returns the function v ↦ A⁻¹v, or None if A is singular. `method` is the solver's
    name, for error messages.
    """
    n, d = problem.x.shape
    if n < d and not problem.penalty:
        raise _refusal(method, f"singular, as x has fewer rows ({n}) than columns ({d})")
    require_safe_squares(problem, method)
    if not problem.diagonal.all():
        raise _refusal(method, f"singular, as column {int(problem.diagonal.argmin())} is all zero")
    apply_inverse = factor(gram(problem))
    if (
        apply_inverse is None
        or largest_eigenvalue(apply_inverse, problem.b, 3) > LARGEST_INVERSE_NORM
    ):
        raise _refusal(method, "singular or nearly so, as the columns of x are (nearly) dependent")
    scale = problem.diagonal**0.5
    return Solution(apply_inverse(problem.b / scale) / scale, rank=d)


def gram(problem: Problem) -> Array:
    """Build A in O(nd²), scaled to a unit diagonal so that units do not affect its conditioning."""
    n, d = problem.x.shape
    scale = (n * problem.diagonal) ** -0.5
    a = problem.x.T @ problem.x
    a.reshape(-1)[:: d + 1] += problem.penalty  # adds to the diagonal, in place
    a *= scale
    a *= scale[:, None]
    return a


def _refusal(method: str, cause: str) -> ValueError:
    return ValueError(
        f'{method} cannot solve this system: XᵀX is {cause}. Use method="qr" or "svd", which '
        "give the minimum-norm solution, or a larger penalty."
    )
