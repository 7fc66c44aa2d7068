"""Tables as they are published give the clean table's numbers, and say what was left out."""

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
            for units in [
                "mg,g",
                "(mg),[-]",
                ",°C",
                "%,%",
                "1/s,10^3 kg",
                "m2,µg/l",
                "-,-",
                "5n,14n",
                "(1),(2)",
                "$000,$000",
                "years,$1000",
                "kg,(1000)",
            ]
        ],
        ("y by x,\nx,y\nmg,g\n" + ROWS, "skipped line 3"),
        ("x y\n  kg\n" + ALIGNED, "skipped line 2"),
        ("x,y\nmg,g\nSmp,Avg\nlow,high\n" + ROWS, "skipped line [234]"),
        (CLEAN.replace("5,11", "x,y\n5,11"), "skipped the repeated header, on line 4"),
        (CLEAN.replace("5,11", "\n\ufeffx,y\n5,11"), "skipped the repeated header, on line 5"),
        (
            "Log\nx,y\nmg,-\n" + ROWS.replace("5,11", "Log\nx,y\nmg,-\n5,11"),
            "line 3, which looks like units|repeated header, on lines 6, 7, 8",
        ),
        *[
            (CLEAN + second, f"stopped at line {line}, before a second table")
            for second, line in [
                ("\nX,Y\n1,5\n", 7),
                ("Yearly\nx,y\n1,5\n2,6\n", 6),
                ("\nTable 2\n\na,b,c\n1,2,3\n\nx,y\n4,5\n", 7),
                (",\nYearly,\nx,y\n1,5\n", 7),
            ]
        ],
        (LABELLED + ",,\nYearly,,\nsite,x,y\na,1,5\n", "stopped at line 7"),
        (LABELLED + ",,\nSource: us,,\n", "notes below the table, on line 7"),
        (CLEAN + "\nSpeed,25\nOperator,Ann\n1 Estimated\n", "notes below .* lines 7, 8, 9"),
        (CLEAN + "\n2020 is provisional\n" + "A note\n" * 200, "notes below .* lines 7, 8"),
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
        ("x,y\n2 mg,5 kg\n3,4\n", "line 2, column 'x'.*not a number"),
        ("x,y\n1,2\nmg,g\n3,4\n", "line 3, column 'x'.*not a number"),
        ("x,y\n1,2\nA note\n3,4\n", "line 3 has 1 field"),
        ("x,y\n1,2\n3,4\n5", "line 4 has 1 field"),
        ("x,y\n1,2\n3,n.d.\n", "line 3.*--missing"),
        ("x,y\n1,2\n\nA note\n3,4\n", "line 4 has 1 field"),
        ("x,y\n1,2\n\n3,4,5\n", "line 4 has 3 fields"),
        ("x,y\n1,2\n\n3,n.d.\n", "line 4.*--missing"),
        ("x,y\n1,2\n\nn.d.,n.d.\n3,4\n", "line 4.*--missing"),
        ("id,x,y\na,1,2\n\nb,pending,pending\nc,3,4\n", "line 4, column 'x'"),
        ("x,y\n1,2\nA note\n3,4,5\n", "line 3 has 1 field"),
        ("x,y\n1.2k,3M\n3,4\n", "line 2, column 'x'.*not a number"),
    ],
)
def test_a_fault_is_located(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content), "y", ["x"])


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


@pytest.mark.parametrize("units", [",,-,-", "-,-,-,-", ",[-],(–),"])
def test_a_line_of_dashes_for_units_is_no_row_to_predict(save, units):
    with pytest.warns(TableWarning, match="skipped line 2, which looks like units"):
        rows = read_features(save(f"a,b,x,z\n{units}\np,1,2,3\n,,,\n,,-,-\nq,4,5,6\n"), ["x"])
    assert rows.lines.tolist() == [3, 4, 5, 6]


HEADER_ROWS = (
    "Price,Close,Close,Open\nTicker,AAA,BBB,AAA\nDate,,,\n2024-03-02,1,2,3\n2024-03-05,4,5,6\n"
)


@pytest.mark.parametrize(
    ("target", "features", "x", "y"),
    [
        ("Open", ["Date"], [[0], [3]], [3, 6]),
        ("BBB", ["Open", "Date"], [[3, 0], [6, 3]], [2, 5]),
        ("Close BBB", ["close_aaa"], [[1], [4]], [2, 5]),
    ],
)
def test_a_column_is_found_by_any_row_of_its_header(save, target, features, x, y):
    table = read_table(save(HEADER_ROWS), target, features)
    assert read_features(save(HEADER_ROWS), table.features, table.origins).x.tolist() == x
    assert (table.x.tolist(), table.y.tolist()) == (x, y)


def test_a_name_that_two_columns_share_in_one_row_of_the_header_is_refused(save):
    with pytest.raises(ValueError, match=r"did you mean 'Close (AAA|BBB)'"):
        read_table(save(HEADER_ROWS), "Close", ["Date"])


def test_default_features_that_share_a_name_keep_their_whole_names(save):
    with pytest.warns(TableWarning, match="not used as features"):
        assert read_table(save(HEADER_ROWS), "Close AAA").features == ["Close BBB", "Open"]


def test_the_name_of_pandas_index_is_no_row_to_predict(save):
    frame = FRAME.groupby("site").agg(["min", "max"])
    assert (
        read_features(save(frame.to_csv()), ["x max"]).x[:, 0].tolist()
        == frame["x", "max"].tolist()
    )


def test_a_column_with_no_name_answers_to_its_number(save):
    assert_clean(table := read_table(file := save("A title\n\n,y\n" + ROWS), "y", ["column 1"]))
    assert read_features(file, table.features).x.tolist() == table.x.tolist()


@pytest.mark.parametrize("cell", ["-1000", "+1000", "-.000", "1000"])
def test_a_first_row_of_round_numbers_is_data(save, cell):
    assert read_table(save(f"x,y\n{cell},{cell}\n1,2\n"), "y").y.tolist() == [float(cell), 2]


def test_units_are_found_over_a_first_row_of_gaps(save):
    with pytest.warns(TableWarning, match="units|dropped 1 row"):
        table = read_table(save("t,x,y\n,Smp,Avg\n0,NAN,NAN\n1,2,3\n"), "y", ["x"])
    assert table.lines.tolist() == [4]


def test_units_are_a_repeat_only_below_a_repeated_header(save):
    with (
        pytest.warns(TableWarning, match="units"),
        pytest.raises(ValueError, match="line 4, column"),
    ):
        read_table(save("x,y\nmg,g\n1,2\nmg,g\n3,4\n"), "y")


def test_a_table_whose_units_set_it_apart_still_comes_before_a_second(save):
    with pytest.warns(TableWarning, match="units|second table"):
        assert_clean(read_table(save(f"x,y\nmg,g\n{ROWS}\nz,y\n1,2\n3,4\n"), "y"))


def test_a_published_table_with_a_title_and_gaps(shared):
    with pytest.warns(TableWarning, match="dropped 1 row"):
        table = read_table(shared / "data/real/gistemp.csv", "J-D", ["Year"])
    line = np.polyfit(table.x[:, 0], table.y, 1)
    assert line == pytest.approx([0.007758585311402213, -15.077209732755508], rel=1e-9)


def test_auto_mpg_as_published_is_the_csv(shared):
    with pytest.warns(TableWarning, match="dropped 6 rows"):
        published = read_table(shared / "data/real/auto-mpg.data", "1", ["4"], header=False)
    cars = pd.read_csv(shared / "data/real/auto-mpg.csv", na_values="?").dropna()
    assert published.x[:, 0].tolist() == cars["horsepower"].tolist()
    assert published.y.tolist() == cars["mpg"].tolist()
