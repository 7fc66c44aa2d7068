"""`compare_tables.py COMMITTED NEW`: fail unless a new default run bears the committed one out."""

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from ridgelab import files
from ridgelab.config import load
from ridgelab.pipeline import stamps
from ridgelab.pipeline.keys import Keys
from ridgelab.studies import STUDIES
from ridgelab.studies.calls import Setup

_ROUNDING = 1e-6
_TIMINGS = ("timings", "exponents", "convergence_time", "race", "fastest")  # of the solver study

# The solver study's further stamps, each with the function of its grid.py that gives the key.
_SOLVER_PARTS = {
    "stamp_convergence": "convergence_summary",
    "stamp_race": "race_summary",
    "stamp_unbiased": "unbiased",
    "stamp_paths": "paths",
}


def differences(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    """A number may move by a tenth of its standard error, or by rounding if it has none."""
    if list(old.columns) != list(new.columns) or len(old) != len(new):
        yield "the rows or columns differ"
        return
    for column in old.columns:
        if "digits" in column:  # they depend on the processor; their claims check them
            continue
        same = (old[column] == new[column]) | (old[column].isna() & new[column].isna())
        if old[column].dtype.kind == new[column].dtype.kind == "f":
            error = old.get(f"{column}_se", old.get("se", pd.Series(0.0, old.index))).fillna(0)
            allowed = 0.1 * error + _ROUNDING * old[column].abs()
            same |= np.isfinite(old[column]) & ((old[column] - new[column]).abs() <= allowed)
        for row in old.index[~same][:3]:
            yield f"{column}, line {row + 2}: {old[column][row]} became {new[column][row]}"


def comparable(claims: pd.DataFrame) -> pd.DataFrame:
    """What an exact claim measures is rounding, so of those only the outcome must repeat."""
    claims = claims[claims.kind != "timing"].reset_index(drop=True)
    measured = claims.measured.where(claims.kind == "statistical")
    return claims[["id", "holds"]].assign(measured=measured, se=claims.tolerance / 4)


def is_current(folder: Path, setup: Setup) -> bool:
    """Whether a study has the stamps of this code and config, and the tables that they list."""
    grid = import_module(f"ridgelab.studies.{folder.name}.grid")
    parts = {"stamp": "summary"} | (_SOLVER_PARTS if folder.name == "solvers" else {})
    for part, function in parts.items():
        stamp = folder / part / Keys().of(getattr(grid, function)(setup))
        listed = stamp.read_text().split()[1::2] if stamp.exists() else []
        if not stamps.matches_tables(stamp, [stamp.parent / name for name in listed]):
            return False
    return True


def faults(committed: Path, new: Path) -> Iterator[str]:
    config = load(yaml.safe_load((committed / "config.yaml").read_text()), [committed])
    paths = ["results/claims.csv"]
    for name in STUDIES:
        stored = sorted(committed.glob(f"results/{name}/*.csv"))
        if not is_current(committed / f"results/{name}", Setup(config, "cpu")):
            yield f"results/{name} is not from this code and config: run `snakemake {name}`"
        if name in config.studies:
            paths += [f"results/{name}/{path.name}" for path in stored if path.stem not in _TIMINGS]
    for path in paths:
        tables = [files.read(folder / path) for folder in (committed, new)]
        if path.endswith("/claims.csv"):
            tables = [comparable(table) for table in tables]
            failed = tables[1].id[~tables[1].holds.astype(bool)]
            yield from (f"{path}: the claim {name} fails" for name in failed)
            tables[1]["se"] = tables[0].se
        yield from (f"{path}: {difference}" for difference in differences(*tables))


if __name__ == "__main__":
    if found := list(faults(Path(sys.argv[1]), Path(sys.argv[2]))):
        sys.exit("\n".join(found))
    print("The new tables agree with the committed ones. Their claims hold, timings left aside.")
