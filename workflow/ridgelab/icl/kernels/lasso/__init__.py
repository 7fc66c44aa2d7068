"""Lasso at every K, by an active-set method that starts from the previous K's solution.

With G = XᵀX, g = Xᵀy − Gw and λ = nα, w is the minimum when gⱼ = λ sign(wⱼ) for each active j, and
|gⱼ| ≤ λ for the others, where wⱼ = 0. If the active ones meet their condition, the worst of the
others joins them. Then Newton's step for the active weights is taken, as far as the first that
would change sign, which leaves. Each step lowers the cost, so the exact minimum is reached, usually
in a few. Coordinate descent needs thousands of sweeps for that while n is near D or below it.
"""

# G's diagonal is raised by this share in Newton's step. Where the active columns are dependent, the
# step then runs along their null space until one of them leaves.
DAMPING = 1e-13
# A condition may be missed by this share of the size of gⱼ's terms, which is above their rounding.
TOLERANCE = 1e-13
# To join, a weight must miss its condition by this many tolerances, or rounding could send it out
# again at once.
MARGIN = 100
# While many w fit the examples, λ alone decides between them, and a tiny λ is lost in the rounding
# of g. So the minimum is found for a falling series of penalties, each from the last solution.
# These are the penalties as shares of max |Xᵀy|. The first that is below λ gives way to λ itself.
STAGES = (1e-5, 1e-8, 1e-11, 1e-14, 0.0)


def most_steps(dim: int) -> int:
    """For one K. Only a cycle between solutions that tie to rounding could last this long."""
    return 100 + 20 * dim
