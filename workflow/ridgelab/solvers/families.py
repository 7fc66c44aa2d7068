"""Solvers that do much the same work, and so take much the same time."""

FAMILIES = {"normal": ("inverse", "cholesky"), "orthogonal": ("qr", "svd")}


def family_of(solver: str) -> str:
    """A solver that is in none of `FAMILIES` is a family of its own."""
    return next((name for name, members in FAMILIES.items() if solver in members), solver)
