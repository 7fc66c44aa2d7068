"""The check with which CI holds the committed tables to a new run."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SCRIPT = runpy.run_path(Path(__file__).parents[2] / ".ci/compare_tables.py")
OLD = pd.DataFrame({"name": ["a", "b"], "mse": [1.0, np.inf], "se": [0.1, np.nan], "digits": 9.0})


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({}, 0),
        ({"mse": [1.009, np.inf], "digits": 3.0}, 0),
        ({"mse": [1.011, np.inf]}, 1),
        ({"mse": [np.nan, 5.0]}, 2),
        ({"name": ["a", "c"]}, 1),
        ({"more": 1}, 1),
    ],
)
def test_differences(change, count):
    assert len(list(SCRIPT["differences"](OLD, OLD.assign(**change)))) == count


def test_an_edited_table_and_a_failed_claim_are_faults(project):
    assert not [line for line in SCRIPT["faults"](project.folder, project.folder) if "icl" in line]
    path = project / "results/icl/claims.csv"
    path.write_text(path.read_text().replace("True", "False", 1))
    found = [line for line in SCRIPT["faults"](project.folder, project.folder) if "icl" in line]
    assert found == [
        "results/icl is not from this code and config: run `snakemake icl`",
        "results/icl/claims.csv: the claim ridge_exact_risk fails",
    ]
