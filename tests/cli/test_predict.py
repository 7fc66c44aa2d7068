"""`ridgelab predict`, from a fit that the command or Python saved."""

import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ridgelab
from ridgelab.cli import main

pytestmark = pytest.mark.filterwarnings("always::UserWarning")
X, Y = [1, 2, 3, 4, 5, 6], [1, 3, 2, 7, 9, 8]
LINE = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
DATES = "day,y\n2024-01-01,10\n2024-01-03,11\n2024-01-11,15\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(capsys):
    def save(table, *options):
        Path("old.csv").write_text(table)
        main(["fit", "old.csv", "--target", "y", "--save", "fit.json", *options])
        capsys.readouterr()

    return save


@pytest.fixture
def predict(capsys):
    """The rows that the command prints, and its warnings."""

    def predict(table, *options):
        Path("new.csv").write_text(table)
        main(["predict", "fit.json", "new.csv", *options])
        printed = capsys.readouterr()
        return list(csv.reader(io.StringIO(printed.out))), printed.err

    return predict


def results(rows):
    """`fitted`, `low` and `high`, as three lists."""
    return np.array([row[-3:] for row in rows[1:]], float).T.tolist()


def expected(fit, x, level=0.95):
    return np.array([fit.predict(x), *fit.interval(x, level)]).tolist()


@pytest.mark.parametrize(("options", "level"), [([], 0.95), (["--level", "0.5"], 0.5)])
def test_the_command_prints_the_bits_of_the_library(save, predict, options, level):
    save(LINE, "--degree", "2")
    rows, warnings = predict("x\n6\n1\n2.5\n", *options)
    assert [row[0] for row in rows] == ["x", "6", "1", "2.5"]
    assert rows[0] == ["x", "fitted", "low", "high"]
    assert results(rows) == expected(ridgelab.fit_polynomial(X, Y, 2), [6, 1, 2.5], level)
    assert not warnings


def test_a_fit_from_python_finds_its_columns_by_name(predict):
    fit = ridgelab.fit_polynomial(pd.DataFrame({"a, b": X, "c": np.square(X)}), Y, 1)
    fit.save("fit.json")
    rows, _ = predict('c,note,"a, b"\n4,any text,3\n')
    assert rows[0][:2] == ["a, b", "c"]
    assert results(rows) == expected(fit, [[3, 4]])


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("t,x\n2.5,9\n3,9\n", "--features t"),
        ("9 2.5\n9 3\n", "--no-header --features 2"),
        ("2.5\n3\n", "--no-header --features 1"),
        ("x;y\n2,500;\n3;\n", "--decimal ,"),
    ],
)
def test_other_forms_of_a_table_print_the_same_rows(predict, table, options):
    ridgelab.fit_polynomial(X, Y, 1).save("fit.json")
    assert predict(table, *options.split())[0][1:] == predict("x\n2.5\n3\n")[0][1:]


@pytest.mark.parametrize("table", ["x,z\n2,a\n{},b\n3,c\n", "x\n2\n{}\n3\n"])
@pytest.mark.parametrize("mark", ["", "NA", "-999"])
def test_a_row_with_a_missing_value_keeps_its_place(save, predict, table, mark):
    save(LINE)
    rows, warnings = predict(table.format(mark), "--missing", "-999")
    assert rows.pop(2) == [""] * 4
    assert results(rows) == expected(ridgelab.fit_polynomial(X, Y, 1), [2, 3])
    assert (
        warnings == "ridgelab predict: warning: no prediction for 1 row with 'x' missing: line 3\n"
    )


def test_every_row_may_be_missing_and_the_target_may_hold_anything(save, predict):
    save(LINE)
    assert predict("x,y\n?,1\n?,soon\n")[0][1:] == [[""] * 4] * 2


def test_rows_outside_the_fitted_range_are_predicted_with_a_warning(save, predict):
    save("a,b,y\n1,0.5,1\n2,0.1,3\n3,0.7,2\n4,0.2,5\n")
    rows, warnings = predict("a,b\n1,0.7\n0,0.5\n2,0.71\n5,0.5\n")
    assert np.isfinite(results(rows)).all()
    assert "2 rows with 'a' outside the fitted range, 1 to 4: lines 3, 5\n" in warnings
    assert "1 row with 'b' outside the fitted range, 0.1 to 0.7: line 4\n" in warnings


def test_large_integers_keep_their_digits_and_their_range(save, predict):
    start = 1700000000000000001
    save("x,y\n" + "".join(f"{start + k},{k}\n" for k in range(4)))
    rows, warnings = predict(f"x,z\n{start + 3},a\n?,b\n{start + 4},c\n")
    assert [row[:2] for row in rows[1::2]] == [[str(start + 3), "3"], [str(start + 4), "4"]]
    assert f"{start} to {start + 3}: line 4\n" in warnings


@pytest.mark.parametrize(("name", "options"), [("day", []), ("when", ["--features", "when"])])
def test_dates_count_from_the_fits_origin_and_are_echoed(save, predict, name, options):
    save(DATES, "--features", "day")
    rows, warnings = predict(f"{name}\n2024-01-05T12:00\nNA\n2023-12-30\n", *options)
    assert [row[:2] for row in rows[1:]] == [
        ["2024-01-05T12:00", "12.25"],
        ["", ""],
        ["2023-12-30", "9"],
    ]
    assert "0 to 10 days since 2024-01-01: line 4" in warnings
    assert ridgelab.load_fit("fit.json").origins == {"day": "2024-01-01"}


@pytest.mark.parametrize(
    ("days", "options", "new"),
    [
        ("20240101 20240103 20240121", ["--date-format", "%Y%m%d"], "20240201"),
        ("1/1/2024 1/3/2024 1/21/2024", [], "2/1/2024"),
        ("1/1/2024 3/1/2024 21/1/2024", [], "1/2/2024"),
    ],
)
def test_a_saved_fit_remembers_the_format_of_its_dates(save, predict, days, options, new):
    save("day,y\n" + "{},0\n{},2\n{},20\n".format(*days.split()), *options)
    for table, given in [(new, []), ("2024-02-01", []), ("32-2024", ["--date-format", "%j-%Y"])]:
        assert predict(f"day\n{table}\n", *given)[0][1][:2] == [table, "31"]
    with pytest.raises(SystemExit, match=r"line 2.*--date-format"):
        predict("day\n14.3.2024\n")


@pytest.mark.parametrize("name", ["=1+1", "+a", "-b", "@c", "'=d"])
def test_a_name_is_printed_as_no_formula_and_is_found_again(predict, name):
    ridgelab.fit_polynomial([-1, *X[1:]], Y, 1, names=[name]).save("fit.json")
    rows, _ = predict(f"{name}\n-1\n")
    assert [row[0] for row in rows] == [f"'{name}", "-1"]
    assert predict("\n".join(map(",".join, rows)))[0] == rows


def test_dates_and_numbers_are_not_taken_for_each_other(save, predict):
    save(DATES, "--features", "day")
    with pytest.raises(SystemExit, match="line 2"):
        predict("day\n2024\n")
    save(LINE)
    with pytest.raises(SystemExit, match="line 2"):
        predict("x\n2024-01-01\n")


def test_features_give_way_to_the_names_of_the_results(predict):
    x = np.random.default_rng(0).integers(0, 9, (9, 4))
    fit = ridgelab.fit_polynomial(x, range(9), 1, names=["low", "feature_low", "high", "fitted"])
    fit.save("fit.json")
    rows, warnings = predict("fitted,high,low,feature_low\n4,3,1,2\n")
    assert rows[0][:4] == ["feature_feature_low", "feature_low", "feature_high", "feature_fitted"]
    assert (rows[0][4:], rows[1][:4]) == (["fitted", "low", "high"], ["1", "2", "3", "4"])
    assert results(rows) == expected(fit, [[1, 2, 3, 4]])
    assert "'high' is printed as 'feature_high'" in warnings


@pytest.mark.parametrize(
    ("table", "options", "bounded", "reason"),
    [
        (LINE, "--penalty 1", [False, False], "2 rows, since a penalty"),
        (LINE, "--degree 5", [False, False], "2 rows, since .* no residual degrees of freedom"),
        ("x,y\n1,1\n1,2\n3,4\n3,6\n", "--degree 2", [True, False], "1 row, .*rank.*: line 3"),
    ],
)
def test_an_undefined_interval_is_empty_and_says_why(
    save, predict, table, options, bounded, reason
):
    save(table, *options.split())
    rows, warnings = predict("x\n1\n2\n")
    fitted = ridgelab.load_fit("fit.json").predict([1, 2])
    assert [float(row[1]) for row in rows[1:]] == fitted.tolist()
    assert [row[2:] != ["", ""] for row in rows[1:]] == bounded
    assert re.search(f"no interval for {reason}", warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("old.csv fit.json", "old.csv is not a saved fit"),
        ("absent.json old.csv", "No such file.*absent.json"),
        ("fit.json absent.csv", "absent.csv"),
        ("fit.json old.csv --features z", "no column is named 'z'"),
        ("fit.json old.csv --features x y", "a different column for each of the fit's: x"),
        ("fit.json old.csv --no-header", "use --features"),
        ("fit.json old.csv --level 95", "between 0 and 1"),
    ],
)
def test_a_fault_exits_with_its_cause_and_prints_no_row(save, capsys, arguments, message):
    save(LINE)
    with pytest.raises(SystemExit) as exit_:
        main(["predict", *arguments.split()])
    printed = capsys.readouterr()
    assert exit_.value.code
    assert re.search(message, f"{exit_.value.code} {printed.err}")
    assert printed.out == ""


def test_a_closed_pipe_ends_the_command_quietly(save):
    save(LINE)
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run(
        [sys.executable, "-m", "ridgelab", "predict", "fit.json", "old.csv"],
        stdout=writing,
        stderr=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(Path(ridgelab.__file__).parent.parent)},
    )
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")
