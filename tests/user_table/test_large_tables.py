"""The reader's memory, its limits, and tables so long that pandas parses most of them."""

import os
import threading
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

from ridgelab.user_table import body, layout, text
from ridgelab.user_table.cells import TableWarning
from ridgelab.user_table.read import read_features, read_table


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    file = tmp_path / "huge.csv"
    file.write_text("x,y\n1,2\n")
    os.truncate(file, text.MAX_BYTES + 1)
    tracemalloc.start()
    with pytest.raises(ValueError, match="larger than the limit of 1 GB"):
        read_table(file, "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def read_pipe(tmp_path, content):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[content], daemon=True).start()
    return read_table(pipe, "y")


def test_a_pipe_is_read(tmp_path):
    assert read_pipe(tmp_path, "x,y\n1,2\n").y.tolist() == [2]


def test_a_pipe_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 7)
    with pytest.raises(ValueError, match="larger than the limit"):
        read_pipe(tmp_path, "x,y\n1,2\n")


def test_only_the_columns_in_use_count_towards_the_limit_on_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(body, "MAX_CELLS", 4)
    (file := tmp_path / "table.csv").write_text("x,y,z\n1,2,3\n4,5,6\n")
    assert read_table(file, "y", ["x"]).y.tolist() == [2, 5]
    with pytest.raises(ValueError, match="limit of 4 cells"):
        read_table(file, "y")


def test_a_wide_file_needs_a_few_times_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(body, "_FIRST_ROWS", 50)
    values = np.random.default_rng(0).integers(10**9, size=(12_000, 20))
    file, names = tmp_path / "wide.csv", ",".join("yxabcdefghijklmnopqr")
    np.savetxt(file, values, "%d", ",", header=names)
    tracemalloc.start()
    table = read_table(file, "y", ["x"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.x[:, 0].tolist() == values[:, 1].tolist()
    assert peak < 5 * file.stat().st_size


@pytest.fixture
def parsed(monkeypatch):
    """Treat every table as long, and count the rows that pandas is given."""
    counts, read_csv = [], pd.read_csv

    def counting(*arguments, **options):
        counts.append(len(table := read_csv(*arguments, **options)))
        return table

    monkeypatch.setattr(pd, "read_csv", counting)
    monkeypatch.setattr(body, "_SMALL_TABLE_CELLS", 0)
    monkeypatch.setattr(body, "_FIRST_ROWS", 110)
    return counts


def outcome(read):
    """What a user would see: the rows, their lines and the warnings, or else the error."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            rows = read()
        except ValueError as error:
            return str(error)
    arrays = [rows.x, getattr(rows, "y", rows.x), rows.lines]
    return repr([array.tolist() for array in arrays]), [str(each.message) for each in caught]


COLUMNS = {
    "floats": lambda rng, k: repr(rng.normal() * 10.0 ** rng.integers(-8, 9)),
    "three decimals": lambda rng, k: f"{rng.uniform(1, 900):.3f}",
    "integers": lambda rng, k: str(rng.integers(-900, 900)),
    "nanoseconds": lambda rng, k: str(1700000000000000001 + k),
    "amounts": lambda rng, k: f'"${rng.uniform(0, 9000):,.2f}"',
    "dates": lambda rng, k: f"2021-03-{k % 28 + 1:02}",
    "quoted": lambda rng, k: f'"{rng.normal():.4f}"',
}
# Each stands in the middle of a table of site, x and y, with | for the separator.
LINES = [
    *[
        f"a|{cell}|1"
        for cell in ["NA", "***", "-999", "n.d.", "inf", "1e999", "True", "1_0", "1\0"]
    ],
    *[f"a|{cell}|1" for cell in ["1.234", '"1,234"', "9007199254740993", "(5)", '"5 e"', "$5"]],
    *["", "||", "-|-|-", "# a|1|2", "#|b|c", "a|1", "a|1|2|3", "a|1|2|", "site|x|2020", "Europe||"],
    *[
        '"a\nb"|1|2',
        '"a|1|2',
        '5"|1|2',
        '"a ""b"""|1|2',
        "\nYearly\nsite|x|2020",
        "\nNotes\n\nu|v|w",
    ],
]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", "."), ("  ", ".")])
@pytest.mark.parametrize("column", COLUMNS)
def test_pandas_changes_no_answer_warning_or_error(
    save, parsed, monkeypatch, separator, mark, column
):
    rng = np.random.default_rng(0)
    rows = [f"site{k % 3}|{COLUMNS[column](rng, k)}|{k % 7}.5" for k in range(220)]
    rows = [row.translate(str.maketrans(".,", ",.")) if mark == "," else row for row in rows]
    for line in [rows[0], *(LINES if column in ("floats", "integers") else LINES[::5])]:
        text = "\n".join(["site|x|2020", *rows[:135], line, *rows[135:], "", "Source: us"])
        file = save(text.replace("|", separator))
        for read in [
            partial(read_table, file, "2020", missing=["-999"]),
            partial(read_features, file, ["x"], {"x": "2020-01-01"} if column == "dates" else {}),
        ]:
            with monkeypatch.context() as cell_by_cell:
                cell_by_cell.setattr(body, "_SMALL_TABLE_CELLS", 10**9)
                expected = outcome(read)
            assert outcome(read) == expected, line
    assert parsed[0] >= 50


def test_a_long_table_is_read_exactly_and_only_its_odd_lines_are_split(save, parsed):
    values = np.random.default_rng(0).normal(size=(5000, 2)) * [1e-5, 1e5]
    lines = [f"{x!r},{y!r}" for x, y in values.tolist()]
    lines[2000], lines[3000] = "?,1", "***,1"
    with pytest.warns(TableWarning, match="dropped 2 rows .* lines 2002, 3002"):
        table = read_table(save("\n".join(["x,y", *lines])), "y")
    assert np.array_equal(np.column_stack([table.x, table.y]), np.delete(values, [2000, 3000], 0))
    assert sum(parsed) > 4800


def test_late_rows_are_read_like_early_ones(save, parsed):
    rows = "site;x;y\n" + "".join(f"a;{k};{k % 7}\n" for k in range(1199))
    with pytest.warns(TableWarning, match="line 1202 looks like a total .* left out"):
        table = read_table(
            save(f"{rows}é;1\u00a0199;0,5\nTotal;719400;\n".encode("cp1252")), "y", ["x"]
        )
    assert (table.x[:, 0].tolist(), table.y[-1]) == (list(range(1200)), 0.5)
    with pytest.raises(ValueError, match="line 1201, column 'y': '2 km'"):
        read_table(save(f"{rows}a;1;2 km\n"), "y", ["x"])


@pytest.mark.parametrize("footer", [",,\n" * 60, "\nsite,u,v\n" + "a,1,2\n" * 100])
def test_a_mean_is_left_out_whatever_follows_the_table(save, parsed, footer):
    rows = "".join(f"a,{k % 3},{k % 5}\n" for k in range(300))
    with pytest.warns(TableWarning, match="line 302 looks like a total .* left out|second table"):
        assert len(read_table(save(f"site,x,y\n{rows}Mean,1,2\n{footer}"), "y", ["x"]).y) == 300


def test_a_column_that_is_mostly_dashes_is_no_default_feature(save, parsed):
    rows = "".join(f"{k % 3},{'-' if k % 10 else 1},{k % 5}\n" for k in range(300))
    with pytest.warns(TableWarning, match="not used as features.*'z'"):
        assert len(read_table(save(f"x,z,y\n{rows}"), "y").y) == 300


def test_dates_keep_their_rows_below_a_run_of_the_users_gaps(save, parsed):
    days = pd.date_range("2020-01-01", periods=400).strftime("%Y%m%d")
    rows = "".join(f"{day if k >= 70 else 0},{k}\n" for k, day in enumerate(days))
    with pytest.warns(TableWarning, match="dropped 70 rows"):
        table = read_table(save(f"t,y\n{rows}"), "y", missing=["0"], date_format="%Y%m%d")
    assert (table.x[:, 0] + 70).tolist() == table.y.tolist() == list(range(70, 400))


def test_an_empty_row_far_above_does_not_make_a_faulty_row_a_header(save, parsed):
    rows = "1,2\n" * 150
    with pytest.raises(ValueError, match="line 303, column 'x'"):
        read_features(save(f"x,z\n{rows},\n{rows}n.d.,err\n{rows}"), ["x"])


def test_dates_in_digits_and_a_column_that_starts_late_are_found(save, parsed):
    days = pd.date_range("2020-01-01", periods=400).strftime("%Y%m%d")
    rows = [f"{day},{k * k if k >= 150 else 'NA'},{k % 7}" for k, day in enumerate(days)]
    with pytest.warns(TableWarning, match="dropped 150 rows|number the rows"):
        table = read_table(save("\n".join(["t,x,y", *rows])), "y", date_format="%Y%m%d")
    assert table.x.tolist() == [[k - 150, k * k] for k in range(150, 400)]


def test_the_work_on_names_grows_in_proportion_to_the_columns(save, monkeypatch):
    normalised, normalise = [], layout._normalise
    monkeypatch.setattr(layout, "_normalise", lambda name: normalised.append(1) or normalise(name))
    names = ["y", *(f"x{k}" for k in range(500))]
    assert read_table(save(f"{','.join(names)}\n{'2,' * 500}3\n"), "y").features == names[1:]
    assert len(normalised) < 20 * len(names)
