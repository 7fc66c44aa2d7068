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


@pytest.mark.parametrize("name", ["=1+1", "+a", "-1", "@c", "'=d", "''-e"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_name_is_written_as_no_formula_and_read_back(tmp_path, name, dtype):
    names = pd.Series([name, f"'{name}", "'plain", None], dtype=dtype)
    table = pd.DataFrame({"estimator": names, name: [-1, -2, -(2**70), 4]})
    files.write(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_text().splitlines()[:2] == [
        f"estimator,'{name}",
        f"'{name},-1",
    ]
    read = files.read(tmp_path / "a.csv")
    assert list(read) == list(table) == ["estimator", name]
    assert read["estimator"].tolist()[:3] == names.tolist()[:3]


@pytest.mark.parametrize("file", ["table=a,fitted.csv", "table_a_fitted.csv"])
def test_a_users_columns_stay_numbers(tmp_path, file):
    files.write(tmp_path / file, pd.DataFrame({"distribution": [1.5]}))
    assert files.read(tmp_path / file)["distribution"].tolist() == [1.5]


@pytest.mark.parametrize("key", ["encoding", "date_format"])
def test_an_unknown_encoding_or_format_is_refused_with_the_config(tmp_path, key):
    table = {"name": "a", "file": __file__, "target": "y", key: "%Q"}
    with pytest.raises(ValueError, match=r"tables\[0\].*'%Q' is not"):
        load({"polynomial": {"tables": [table]}}, [tmp_path])


def test_tables_need_differ_only_in_their_paths(tmp_path):
    def names_of(*names):
        tables = [{"name": name, "file": __file__, "target": "y"} for name in names]
        config = load({"polynomial": {"tables": tables}}, [tmp_path])
        return [table.name for table in config.polynomial.tables]

    assert names_of("a b", "a/b", "é", "É") == ["a b", "a/b", "é", "É"]
    with pytest.raises(ValueError, match="too like"):
        names_of("a b", for_path("a b"))
