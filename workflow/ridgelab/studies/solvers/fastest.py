"""Decide which solver wins each cell of the race, and which solvers tie with it.

The race (`race.py`) times the solvers. A cell is one size, condition number and accuracy in it.
"""

import numpy as np
import pandas as pd

CELL = ["n", "d", "condition_number", "accuracy"]
# Times within this factor of the least are a tie. The race finds an iterative solver's steps only
# to the same factor, so it can resolve no less, however often it is repeated.
TIE_FACTOR = 1.25
# The solvers of a family do much the same work, and so take much the same time.
FAMILIES = {"normal": ("inverse", "cholesky"), "orthogonal": ("qr", "svd")}


def fastest(race: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each cell's two fastest solvers, and the solvers that tie for the lead.

    `clear` says that the quartiles of those two do not overlap. `walkover` says that a solver of a
    leading family was not run, so the winner may not be its family's fastest.
    """
    families = list(dict.fromkeys([*FAMILIES, "gd", "sgd", *map(family_of, race["solver"])]))
    cells = race.groupby(CELL, sort=False)
    return pd.DataFrame([_verdict(cell, families) for _, cell in cells])


def family_of(solver: str) -> str:
    """Name the solver's family. A solver that is not in `FAMILIES` is a family of its own."""
    return next((name for name, members in FAMILIES.items() if solver in members), solver)


def _verdict(cell: pd.DataFrame, families: list[str]) -> dict[str, object]:
    ranked = cell[cell["outcome"] == "reached"].sort_values("seconds", kind="stable")
    first, *others = ranked.to_dict("records")
    second = others[0] if others else {"solver": None, "seconds": np.nan, "q1": np.inf}
    leaders = ranked["solver"][ranked["seconds"] <= TIE_FACTOR * first["seconds"]]
    leading = set(map(family_of, leaders))
    absent = cell["solver"][cell["outcome"] == "not run"]
    return {
        **{name: first[name] for name in [*CELL, "solver", "seconds"]},
        "runner_up": second["solver"],
        "runner_up_seconds": second["seconds"],
        "clear": first["q3"] < second["q1"],
        "family": family_of(first["solver"]),
        "leaders": "+".join(leaders),
        "leading_families": "+".join(sorted(leading, key=families.index)),
        "tie": len(leaders) > 1,
        "tie_factor": TIE_FACTOR,
        "walkover": not leading.isdisjoint(map(family_of, absent)),
    }
