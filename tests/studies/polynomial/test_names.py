"""A name is any one line of text, and stays that text in paths and tables."""

import pandas as pd
import pytest

from ridgelab import files
from ridgelab.config import load
from ridgelab.names import for_path


@pytest.mark.parametrize("name", ["007", "NA", "1e3", "True", 'a, "b"'])
def test_names_are_read_as_text(tmp_path, name):
    row = dict.fromkeys(["estimator", "distribution", "solver", "name"], name) | {"mse": 0.1}
    files.write(tmp_path / "a.csv", pd.DataFrame([row]))
    assert files.read(tmp_path / "a.csv").to_dict("records") == [row]


@pytest.mark.parametrize("file", ["table=a,fitted.csv", "table_a_fitted.csv"])
def test_a_users_columns_stay_numbers(tmp_path, file):
    files.write(tmp_path / file, pd.DataFrame({"distribution": [1.5]}))
    assert files.read(tmp_path / file)["distribution"].tolist() == [1.5]


def test_tables_need_differ_only_in_their_paths(tmp_path):
    def names_of(*names):
        tables = [{"name": name, "file": __file__, "target": "y"} for name in names]
        config = load({"polynomial": {"tables": tables}}, [tmp_path])
        return [table.name for table in config.polynomial.tables]

    assert names_of("a b", "a/b", "é", "É") == ["a b", "a/b", "é", "É"]
    with pytest.raises(ValueError, match="too like"):
        names_of("a b", for_path("a b"))
