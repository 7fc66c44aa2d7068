"""Tables as they are published give the clean table's numbers, and say what was left out."""

import warnings
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from ridgelab.user_table.cells import TableWarning
from ridgelab.user_table.read import read_features, read_table

pytestmark = pytest.mark.filterwarnings("error")

X, Y = [2, 3, 5, 8], [5.5, -6.25, 11, 16.75]
ROWS = "2,5.5\n3,-6.25\n5,11\n8,16.75\n"
CLEAN = "x,y\n" + ROWS
ALIGNED = "  2     5.5\n  3   -6.25\n  5      11\n  8   16.75\n"
FRAME = pd.DataFrame({"site": ["old mill", "b", "c d e", "f"], "x": X, "y": Y})
LABELLED = FRAME.to_csv(index=False)


@pytest.fixture
def save(tmp_path):
    def save(content):
        file = tmp_path / "table.txt"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return save


def assert_clean(table):
    assert (table.x.tolist(), table.y.tolist()) == ([[x] for x in X], Y)


def r_table(separator):
    rows = [f'"{k}"{separator}{row}' for k, row in enumerate(ROWS.split(), 1)]
    return "\n".join(['"x","y"', *rows]).replace(",", separator)


SILENT = {
    "aligned": "  x  y\n" + ALIGNED,
    "single spaces": CLEAN.replace(",", " "),
    "runs of tabs": CLEAN.replace(",", "\t\t").replace("x\t", "x"),
    "tabs over spaces": "x\ty\n" + ALIGNED,
    "aligned, with decimal commas": "x y\n" + ALIGNED.replace(".", ","),
    "aligned, under a title": "The y of x, by site\n\nx y\n" + ALIGNED,
    "aligned, with a rule": "  x      y\n---  -----\n" + ALIGNED,
    "bars": CLEAN.replace(",", "|"),
    "Markdown": "| x | y |\n|---|--:|\n"
    + "".join(f"| {x} | {y} |\n" for x, y in zip(X, Y, strict=True)),
    **{
        f"header after {sign!r}": f"# y data\n#\n{sign}x  y\n{ALIGNED}"
        for sign in ["# ", "#", "## ", "% ", "#\t"]
    },
    "commented header with commas": "# A title, y\n#" + CLEAN,
    "comments under the header": "x y\n#mg g\n# (see notes)\n" + ALIGNED,
    **{f"R with {separator!r}": r_table(separator) for separator in " \t,;"},
}


@pytest.mark.parametrize("features", [["x"], None])
@pytest.mark.parametrize("form", SILENT)
def test_a_form_gives_the_clean_numbers(save, form, features):
    assert_clean(read_table(save(SILENT[form]), "y", features))


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False, sep=" "),
        FRAME.to_string(index=False, col_space=12).replace("site", "site name"),
        "#  x  y\n1 2 5.5\n2 3 -6.25\n3 5 11\n4 8 16.75\n",
        "id,x,y\n#1,2,5.5,\n# 2,3,-6.25,\n#ab,5,11,\n#,8,16.75,\n",
    ],
)
def test_labels_may_have_spaces_or_start_like_comments(save, content):
    assert_clean(read_table(save(content), "y", ["x"]))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        *[
            (f"x,y\n{units}\n{ROWS}", "skipped line 2, which looks like units")
            for units in ["mg,g", "(mg),[-]", ",°C", "%,%", "1/s,10^3 kg", "m2,µg/l"]
        ],
        ("y by x,\nx,y\nmg,g\n" + ROWS, "skipped line 3"),
        ("x y\n  kg\n" + ALIGNED, "skipped line 2"),
        ("x,y\nmg,g\nSmp,Avg\n" + ROWS, "skipped line [23]"),
        (CLEAN.replace("5,11", "# A pause, at noon\n5,11"), "skipped the comments on line 4"),
        ("x y\n" + ALIGNED + "# 9 1\n# end\n", "skipped the comments on lines 6, 7"),
        (CLEAN + "\nSource: the 2020 census\n", "notes below the table, on line 7"),
        (f"```\n{CLEAN}```\n", "notes below the table, on line 7"),
        (CLEAN + ",\nSource: us,\n,\nA note,\n", "notes below the table, on lines 7, 9"),
        *[
            (CLEAN + f"4,{mark}\n", "dropped 1 row .* 'y': line 6")
            for mark in ["***", "-", "--", ".", "..", "—", "…", "#####", "_"]
        ],
        (LABELLED.replace("\n", "\nnone,NA,-\n", 1), "dropped 1 row .* line 2"),
        *[
            (LABELLED + rows, f"{lines} like a total .* left out")
            for rows, lines in [
                ("Total,18,27\n", "line 6 looks"),
                ("\nGRAND TOTAL:,18,27.00\n", "line 7 looks"),
                ("Total (4 sites),,27\n", "line 6 looks"),
                ("Summe,18,1.5\n", "line 6 looks"),
                ("All,18,27\n", "line 6 looks"),
                ("Mean,4.5,6.8\n", "line 6 looks"),
                ("Total,18,27\nAverage,4.5,6.75\nSD,2.6,9.8\n", "lines 6, 7, 8 look"),
                ("Min,2,-6.25\nMax,8,16.75\nMean,4.5,6.75\n", "lines 6, 7, 8 look"),
            ]
        ],
        (CLEAN + "Total,27\n", "line 6 looks like a total .* left out"),
        (LABELLED.replace("\n", "\nTotal,18,27\n", 1), "line 2 looks like a total .* left out"),
        (
            LABELLED.replace("c d e", "A total,5,-0.75\nc") + "B total,13,27.75\nTotal,18,27\n",
            "lines 4, 7, 8 look like a total .* left out",
        ),
    ],
)
def test_what_is_not_data_is_left_out_with_a_warning(save, content, warning):
    with pytest.warns(TableWarning, match=warning):
        table = read_table(save(content), "y", ["x"])
    assert_clean(table)
    assert table.dropped_rows == ("dropped" in warning)


@pytest.mark.parametrize("row", ["Total,7,3", "Average,4,7", "e,18,27"])
def test_a_total_needs_both_its_label_and_its_numbers(save, row):
    with pytest.warns(TableWarning, match="line 6 looks like a total .* taken as data"):
        assert len(read_table(save(LABELLED + row), "y", ["x"]).y) == 5


@pytest.mark.parametrize(
    ("cell", "mark"),
    [("-999", "-999"), ("-999.00", "-999"), ("-9.99E2", "-999.0"), ("n.d.", "N.D."), ("0", "0")],
)
@pytest.mark.parametrize("marks", [",.", ";,"])
def test_a_users_mark_is_missing_however_it_is_spelled(save, cell, mark, marks):
    content = CLEAN.replace("\n", f"\n4,{cell}\n", 1).translate(str.maketrans(",.", marks))
    with pytest.warns(TableWarning, match="dropped 1 row .* line 2"):
        assert_clean(read_table(save(content.replace("n,d,", "n.d.")), "y", missing=[mark]))


@pytest.mark.parametrize("cell", ["-999", "-99.99", "9999"])
def test_an_undeclared_run_of_nines_is_pointed_out(save, cell):
    with pytest.warns(TableWarning, match=f"{cell} on line 6.*--missing {cell} "):
        assert read_table(save(f"{CLEAN}4,{cell}\n"), "y").y[-1] == float(cell)
    assert read_table(save("x,y\n1,100\n2,900\n3,500\n4,999\n"), "y").y[-1] == 999


@pytest.mark.parametrize(
    ("name", "cells"), [("t", "1234"), ("t", "0123"), ("Unnamed: 0", "0237"), ("ID", "4679")]
)
def test_a_row_counter_is_pointed_out_unless_it_was_asked_for(save, name, cells):
    file = save(FRAME.assign(site=list(cells)).rename(columns={"site": name}).to_csv(index=False))
    with pytest.warns(TableWarning, match=f"'{name}' seems to number the rows"):
        assert read_table(file, "y").features == [name, "x"]
    assert read_table(file, "y", [name, "x"]).features == [name, "x"]
    assert read_table(save("t,y\n1,5\n2,3\n3,9\n"), "y").features == ["t"]


@pytest.mark.parametrize("labels", [["-", "-", "1", "-"], ["1", "", "Ann", "Max"]])
def test_a_column_of_signs_or_names_is_no_default_feature(save, labels):
    with pytest.warns(TableWarning, match="not used as features.*'site'"):
        assert_clean(read_table(save(FRAME.assign(site=labels).to_csv(index=False)), "y"))


@pytest.mark.parametrize(
    "content",
    [
        'x,y\n"1,200",1.5\n980,2\n',
        "x;y\n1.200;1,5\n980;2\n",
        "x\ty\n1,200\t1.5\n980\t2\n",
        'x,y,z\n"1,200",1,0.5\n980,2,1\n',
    ],
)
def test_thousands_are_known_by_the_other_columns_decimals(save, content):
    assert read_table(save(content), "y", ["x"]).x.tolist() == [[1200], [980]]


def test_thousands_with_no_smaller_number_are_announced(save):
    with pytest.warns(TableWarning, match="'1,200' and its like are read as thousands"):
        assert read_table(save('x,y\n"1,200",1.5\n'), "y").x.tolist() == [[1200]]


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ALIGNED,
        "\ufeff" + ROWS.replace(",", ", "),
        ROWS.replace(",", ";").replace(".", ","),
        ROWS.replace(",", "\t").replace(".", ","),
        ROWS.replace(",", " ").replace(".", ","),
        ROWS.replace("\n", ",\n"),
        ROWS.replace("\n", ",flat 12 b\n"),
        ALIGNED.replace("\n", '\t"a car, red"\n'),
        "# 3 runs, 2 days\n#\n" + ALIGNED,
    ],
)
def test_with_no_header_the_columns_are_numbered(save, content):
    assert_clean(read_table(save(content), "2", ["1"], header=False))
    with pytest.raises(ValueError, match="--no-header"):
        read_table(save(content), "2", ["1"])


def test_with_no_header_a_line_of_text_is_skipped_with_a_warning(save):
    with pytest.warns(TableWarning, match="skipped line 1"):
        assert_clean(read_table(save(CLEAN), "2", header=False))


def test_a_row_of_data_is_not_silently_taken_for_numbered_columns(save):
    with pytest.raises(ValueError, match="--no-header"):
        read_table(save("5,7\n1,2\n3,4\n"), "2", ["1"])
    with pytest.warns(TableWarning, match="line 1 is read as the names.*--no-header"):
        read_table(save("1,2\n5,7\n3,4\n"), "2", ["1"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\ty\n1\t2\t3\n", "line 2 has 3 fields"),
        ('"x","y"\n"1","2","3"\n', "line 2 has 3 fields"),
        ('"x","y"\n"a",2,3\n"a",4,5\n', "line 2 has 3 fields"),
        ("x y z\n1 2 3\n4   6\n", "line 3 has 2 fields.*write NA"),
        ("x,y\n2 mg,5 g\n3,4\n", "line 2, column 'x'.*not a number"),
        ("x,y\n1,2\nmg,g\n3,4\n", "line 3, column 'x'.*not a number"),
        ("x,y\n1,2\nA note\n3,4\n", "line 3 has 1 field"),
        ("x,y\n1,2\n3,4\n5", "line 4 has 1 field"),
        ("x,y\n1,2\n3,n.d.\n", "line 3.*--missing"),
        *[
            (f"x,y\n{date},1\n", "line 2, column 'x'.*day and month could be swapped")
            for date in ["01/02/2021", "1.2.2021", "01-02-21", "3/14/2021 10:00"]
        ],
        ("x,y\n2021-03-01,1\n2021-02-30,2\n", "line 3.*not a date"),
        ("x,y\n2021-03-01,1\n44256,2\n", "line 3.*not a date"),
        ("x,y\n2021-03-01T10:00Z,1\n2021-03-01T11:00,2\n", "line 3.*time zone"),
    ],
)
def test_a_fault_is_located(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content), "y", ["x"])


@pytest.mark.parametrize(
    ("first", "second", "days", "origin"),
    [
        ("2020-02-28", "2020-03-01", 2, "2020-02-28"),
        ("2020/2/28", "2020.03.01", 2, "2020-02-28"),
        ("2020-01", "2020-03", 60, "2020-01-01"),
        ("28 Feb 2020", '"March 1, 2020"', 2, "2020-02-28"),
        ("1066-10-14", "2066-10-14", 365243, "1066-10-14"),
        ("2020-02-28 6:00", "2020-02-29T12:00:00.0", 1.25, "2020-02-28T06:00:00"),
        ("2020-02-28T12:00+06:00", "2020-02-28 12:00 UTC", 0.25, "2020-02-28T12:00:00+06:00"),
    ],
)
def test_dates_count_days_since_the_earliest(save, first, second, days, origin):
    table = read_table(save(f"x,y\n{second},1\n{first},2\n"), "y")
    assert (table.x.tolist(), table.origins) == ([[days], [0]], {"x": origin})


@pytest.mark.parametrize("seed", range(3))
def test_random_times_agree_with_pandas_and_with_the_rows_to_predict(save, seed):
    steps = np.random.default_rng(seed).integers(0, 10**15, 20).tolist()
    times = pd.Series([datetime(1990, 1, 1) + timedelta(microseconds=step) for step in steps])
    file = save(pd.DataFrame({"t": times, "y": 1.5}).to_string(index=False, col_space=30))
    table = read_table(file, "y")
    assert table.x[:, 0] == pytest.approx((times - times.min()) / pd.Timedelta(days=1), rel=1e-15)
    assert (read_features(file, ["t"], origins=table.origins).x == table.x).all()


def test_a_dropped_row_does_not_set_the_origin(save):
    with pytest.warns(TableWarning, match="dropped 2 rows"):
        table = read_table(save("x,y\n2020-01-01,\n,1\n2020-01-05,1\n2020-01-06,2\n"), "y")
    assert (table.x.tolist(), table.origins) == ([[0], [1]], {"x": "2020-01-05"})


@pytest.mark.parametrize(
    ("content", "header", "text", "lines"),
    [
        ("x\n1.5\n\n2\n\n\n", True, ["1.5", "", "2"], [2, 3, 4]),
        ('New doses, x\nx\n1,5\n""\n2\n', True, ["1,5", "", "2"], [3, 4, 5]),
        ("x,z\n1.50,a\n\n,\n2,b\n", True, ["1.50", "", "2"], [2, 4, 5]),
        ("z x\na 1.5\nb ***\nc 2\n", True, ["1.5", "***", "2"], [2, 3, 4]),
        ("1.5\nNA\n2\n", False, ["1.5", "NA", "2"], [1, 2, 3]),
        ("1.5 7\n? 7\n2 7\n", False, ["1.5", "?", "2"], [1, 2, 3]),
    ],
)
def test_a_row_to_predict_keeps_its_place(save, content, header, text, lines):
    rows = read_features(save(content), ["x" if header else "1"], header=header)
    np.testing.assert_array_equal(rows.x, [[1.5], [np.nan], [2]])
    assert (rows.text, rows.lines.tolist()) == ([text], lines)


def test_one_column_of_decimal_commas_is_told_from_two_columns(save):
    file = save("1,5\n2,5\n")
    assert read_features(file, ["1"], decimal=",", header=False).x.tolist() == [[1.5], [2.5]]
    with pytest.warns(TableWarning, match="commas are read as separators"):
        assert read_features(file, ["1"], header=False).x.tolist() == [[1], [2]]


LINE = [1.0693548387096774, 1.9908602150537635]
PLANE = [2.2854725834144007, 1.841568835923345, 0.006413178301621574]


@pytest.mark.parametrize(
    ("name", "target", "options", "expected", "warning"),
    [
        ("saved-files/space_aligned.txt", "gain", {}, LINE, None),
        ("saved-files/commented_header.txt", "gain", {}, LINE, None),
        ("saved-files/no_header.data", "2", {"features": ["1"], "header": False}, LINE, None),
        ("saved-files/r_write_table.tsv", "gain", {}, LINE, None),
        ("saved-files/stars_missing.csv", "gain", {}, LINE, "dropped 1 row"),
        ("saved-files/sentinel_999.csv", "litter", {"missing": ["-999"]}, LINE, "dropped 1 row"),
        ("saved-files/units_row.csv", "gain", {}, LINE, "units"),
        (
            "saved-files/row_numbers_named.csv",
            "gain",
            {},
            [111 / 110, 137 / 550, 41 / 22],
            "'rownames'",
        ),
        ("saved-files/date_x.csv", "level", {"features": ["date"]}, [10, 0.5], None),
        ("saved-files/thousands_commas.csv", "yield", {}, PLANE, "not used"),
        ("saved-files/total_row.csv", "yield", {}, PLANE, "left out"),
        (
            "real/gistemp.csv",
            "J-D",
            {"features": ["Year"]},
            [-15.077209732755508, 0.007758585311402213],
            "dropped 1 row",
        ),
    ],
)
def test_a_saved_file_gives_its_answer(shared, name, target, options, expected, warning):
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = read_table(shared / "data" / name, target, **options)
    design = np.column_stack([np.ones(len(table.y)), table.x])
    assert np.linalg.lstsq(design, table.y)[0] == pytest.approx(expected, rel=1e-9)
    assert warning in str(caught[-1].message) if warning else not caught


def test_auto_mpg_as_published_is_the_csv(shared):
    with pytest.warns(TableWarning, match="dropped 6 rows"):
        published = read_table(shared / "data/real/auto-mpg.data", "1", ["4"], header=False)
    cars = pd.read_csv(shared / "data/real/auto-mpg.csv", na_values="?").dropna()
    assert published.x[:, 0].tolist() == cars["horsepower"].tolist()
    assert published.y.tolist() == cars["mpg"].tolist()
