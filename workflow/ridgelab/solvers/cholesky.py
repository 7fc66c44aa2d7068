"""The normal equations through A = RᵀR."""

from ridgelab.solvers.arrays import Array, cholesky_upper, solve_upper
from ridgelab.solvers.normal import Inverse, solve_normal
from ridgelab.solvers.problem import Options, Problem, Solution


def cholesky(problem: Problem, options: Options) -> Solution:
    """O(nd² + d³); needs independent columns or a penalty. Like `scipy.linalg.cho_solve`."""
    return solve_normal(problem, "cholesky", factor)


def factor(a: Array) -> Inverse | None:
    """The function v ↦ A⁻¹v, or None if A is not positive definite."""
    r = cholesky_upper(a)
    if r is None:
        return None
    return lambda v: solve_upper(r, solve_upper(r, v, transposed=True))
