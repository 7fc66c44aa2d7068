"""The textbook's w = A⁻¹b."""

from ridgelab.solvers.arrays import Array, namespace
from ridgelab.solvers.normal import Inverse, solve_normal
from ridgelab.solvers.problem import Options, Problem, Solution


def inverse(problem: Problem, options: Options) -> Solution:
    """O(nd² + d³); needs independent columns or a penalty. Like `scipy.linalg.inv(A) @ b`."""
    return solve_normal(problem, "inverse", factor)


def factor(a: Array) -> Inverse | None:
    """The function v ↦ A⁻¹v, or None if A is singular."""
    linalg = namespace(a).linalg
    try:
        inverted = linalg.inv(a)
    except linalg.LinAlgError:
        return None
    return lambda v: inverted @ v
