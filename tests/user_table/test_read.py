"""A table as people save it gives the clean table's numbers, or a message that says where."""

import re
from dataclasses import replace

import numpy as np
import pytest

from ridgelab.user_table.cells import TableWarning
from ridgelab.user_table.fit import fit_table, fitted_rows
from ridgelab.user_table.read import read_table

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "größe,note,y\n1.5,a b,-2\n2,c,1234.25\n30,d,0.125\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, features=("x",), **options):
        file = tmp_path / "table.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(file, "y", features, **options)

    return read


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN).replace(";", ","),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "exponents and signs": CLEAN.replace("30", "+3E+01").replace("-2", "−2."),
    **{
        name: CLEAN.encode(name)
        for name in ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]
    },
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Results, 2024; draft\n\n" + CLEAN,
    "title with a quote": '"Results\n' + CLEAN,
    "title that names the columns": "y, größe\n" + EUROPEAN,
    "details above": "target,y\nrows,3\n" + CLEAN,
    "groups above": "größe,,y\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "numpy header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "names in capitals and spaces": CLEAN.replace("größe,note,y", " GRÖSSE , Note,Y "),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends the rows": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "separator ends the header": CLEAN.replace("y", "y,"),
    "a wrapped name": CLEAN.replace("note", '"a\nnote"'),
    "remarks under no name": CLEAN.replace("\n", ",\n").replace("-2,", "-2,check this"),
    "awkward text": CLEAN.replace("a b", '"a,\n""b"";\tc"').replace(",c,", ',5" nail,'),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_numbers(read, form):
    table = read(SAVED[form], ["größe"])
    assert table.x.tolist() == [[1.5], [2], [30]]
    assert table.y.tolist() == [-2, 1234.25, 0.125]
    assert table.dropped_rows == 0


@pytest.mark.parametrize("seed", range(20))
def test_random_floats_come_back_exactly(read, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(9, 2)) * 10.0 ** rng.integers(-20, 20, (9, 2))
    separator, mark = [(",", "."), (";", "."), (";", ","), ("\t", ",")][seed % 4]
    rows = [separator.join(repr(v).replace(".", mark) for v in row) for row in values.tolist()]
    table = read("\n".join([f"x{separator}y", *rows]))
    assert np.column_stack([table.x, table.y]).tolist() == values.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le"])
@pytest.mark.parametrize("name", ["Δt", "σ²", "price €", "масса", "温度"])
def test_a_short_name_in_any_script_is_read(read, name, encoding):
    assert read(f"{name},y\n1,2\n3,4\n".encode(encoding), None).features == [name]


def test_the_numbers_of_another_code_page_are_read(read):
    content = CLEAN.replace("größe", "x").replace("a b", "garçon très âgé")
    assert read(content.encode("mac_roman")).y.tolist() == [-2, 1234.25, 0.125]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("产量", "gbk"),
        ("масса", "cp1251"),
        ("温度", "shift_jis"),
        ("무게", "cp949"),
        ("温度", "iso2022_jp"),
    ],
)
def test_another_encoding_is_read_when_it_is_named(read, name, encoding):
    content = f"{name},y\r\n1,2\r\n3,4\r\n".encode(encoding)
    assert read(content, [name], encoding=encoding).x.tolist() == [[1], [3]]
    for wrong in (None, "utf-8", "latin-1"):
        with pytest.raises(ValueError, match="--encoding") as error:
            read(content, [name], encoding=wrong)
        assert "workbook" not in str(error.value)


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(read, encoding):
    with pytest.raises(ValueError, match=f"'{encoding}' is not the name of an encoding"):
        read(CLEAN, encoding=encoding)


def test_a_line_that_names_an_encoding_is_only_a_title(read):
    assert read("encoding: latin-1\nΔt,y\n1,2\n", None).features == ["Δt"]


def test_missing_values_drop_rows_only_in_used_columns(read):
    with pytest.warns(TableWarning, match="dropped 3 rows .* in 'x', 'y': lines 4, 6, 7$"):
        table = read("Title\nx,y,z\n1,2,\n?,3,1\n\n4,NA,1\n,5,1\n6,7,?\n")
    assert (table.y.tolist(), table.lines.tolist(), table.dropped_rows) == ([2, 7], [3, 8], 3)


def test_default_features_are_the_named_numeric_columns(read):
    with pytest.warns(TableWarning, match="not used as features.*column 1, 'car'"):
        table = read(",a,car,y,b\n0,1,fiat,2,3\n1,4,500,5,6\n2,7,vw,8,9\n", None)
    assert table.features == ["a", "b"]


def test_an_exact_name_wins_over_another_case(read):
    assert read("X,x,y\n1,2,3\n").x.tolist() == [[2]]


def test_large_integers_keep_their_digits(read):
    assert read("x,y\n1726000000000000001,0.5\n").x.tolist() == [[1726000000000000001]]


def test_a_total_is_pointed_out(read):
    with pytest.warns(TableWarning, match="line 4 looks like a total"):
        read("name,x,y\na,1,2\nb,3,4\nTotal,4,6\n")


@pytest.mark.parametrize(
    ("content", "decimal", "x"),
    [
        ("x,y\n1.234,1\n5,2\n", None, [1.234, 5]),
        ("x;y\n1,234;0,5\n5;2\n", None, [1.234, 5]),
        ("x;y\n1.234;1\n5.000.000;2\n", None, [1234, 5e6]),
        ("x;y\n1.234;1\n5;2\n", ",", [1234, 5]),
        ("x;y\n1.234;1\n5;2\n", ".", [1.234, 5]),
    ],
)
def test_three_digits_after_a_mark_follow_the_evidence(read, content, decimal, x):
    assert read(content, decimal=decimal).x[:, 0].tolist() == x


@pytest.mark.parametrize("content", ["x;y\n1,234;1\n5,678;2\n", "x\ty\n1.234\t1\n5.678\t2\n"])
def test_a_reading_by_convention_is_announced(read, content):
    with pytest.warns(TableWarning, match="line 2, column 'x'.*read as decimals"):
        assert read(content).x[:, 0].tolist() == [1.234, 5.678]


@pytest.mark.parametrize(
    ("content", "features", "lines"),
    [
        ('"Hours\nstudied",y\n1,2\n2,?\n', ["Hours studied"], [3]),
        ("Y,,\n,,\ny,a,b\n?,7,50\n2,6,55\n", ["a", "b"], [5]),
    ],
)
def test_the_header_is_found_by_the_target_alone(read, content, features, lines):
    with pytest.warns(TableWarning, match="dropped 1 row"):
        table = read(content, None)
    assert (table.features, table.lines.tolist()) == (features, lines)


def test_a_value_that_equals_a_name_is_no_header(tmp_path):
    (tmp_path / "years.csv").write_text("2019,2020\n900,?\n1990,2020\n3000,3100\n")
    with pytest.warns(TableWarning, match="dropped 1 row"):
        assert read_table(tmp_path / "years.csv", "2020").y.tolist() == [2020, 3100]


def test_fitted_rows_keep_large_integers_and_the_curve_stays_within_them(read):
    times = [1700000000000000001 + 7 * k for k in range(9)]
    table = read("x,y\n" + "".join(f"{t},{k}\n" for k, t in enumerate(times)))
    rows = fitted_rows(table, fit_table(table, 1, 0.0, True))
    assert rows["x"].tolist()[:9] == times
    assert (rows["fitted"].min(), rows["fitted"].max()) == pytest.approx((0, 8))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n950;1\n1.234;2\n", "line 3, column 'x': '1.234' is ambiguous.*--decimal"),
        ('x,y\n"1,234",1\n"2,500",2\n', "line 2, column 'x': '1,234' is ambiguous"),
        ("x\ty\n1,234\t1\n", "line 2, column 'x': '1,234' is ambiguous"),
        ("x;y\n1.234;0,5\n", "line 2, column 'x': '1.234' is ambiguous"),
        ("day;x;y\n01.03;1.200;1\n02.03;950;2\n", "line 2, column 'x': '1.200' is ambiguous"),
        ('ids,x,y\n"1,2","1,200",1\n', "line 2, column 'x': '1,200' is ambiguous"),
        ("x,y,\n1,950,\n2,1,200\n", "line 3, column 3: '200' lies beyond the last name"),
        ("x;y\n1.5;1\n2,345;2\n", "line 3, column 'x': '2,345' is ambiguous"),
        ("x;y\n1.5;1\n2,5;2\n", "line 3, column 'x': '2,5' is not a number with a decimal point"),
        *[
            (f"x,y\n1,2\n3,{cell}\n", "line 3, column 'y'.*not a number")
            for cell in [
                "inf",
                "1_0",
                "0x1",
                "5%",
                "#DIV/0!",
                "1 2",
                "2024-01-02",
                "-∞",
                "2²",
                "1|2",
                "1e",
            ]
        ],
        ("x,y\n1,1e999\n", "line 2, column 'y'.*too large"),
        ("x,y\n1,2,3\n4,5,6\n", "line 2 has 3 fields.*line 1 has 2: column 3"),
        ("x,y,z\n1,2,\n3,5,4,\n", "line 3 has 4 fields"),
        ("x,y,z\n1,2,3\n4,5\n", "line 3 has 2 fields.*before column 'z'"),
        ('x,y,z\n1,2,"a\n3,4,b\n', "line 2: a cell in quotes"),
        ('x,y,z\n1,2,"\n3,4,"\n5,6,a\n', "line 2: a cell in quotes"),
        ("x,x,y\n1,2,3\n", "columns 1 and 2 are both named 'x'"),
        ("xx,y\n1,2\n", "no column is named 'x' .did you mean 'xx'.*line 1"),
        ("1,2\n3,4\n", "no column is named 'y'"),
        ("x:y\n1:2\n", "commas, semicolons, tabs"),
        ("x,y\n", "no rows"),
        ("x,y\n1,?\n", "every row has a missing value, in 'y'"),
        ("\n", "empty"),
        (b"PK\x03\x04", "save the table as CSV"),
        ("x,y\n1,2\n".encode("utf-16")[:-1], "cut short"),
    ],
)
def test_a_fault_is_located(read, content, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read(content)


def test_fitted_rows_keep_their_own_columns_whatever_the_users_are_named(read):
    content = "low,feature_low,line,y\n1,0,3,1\n2,1,1,3\n3,1,4,2\n4,0,1,5\n5,1,5,4\n6,0,9,9\n"
    table = replace(read(content, ["low", "feature_low", "line"]), target="high")
    rows = fitted_rows(table, fit := fit_table(table, 1, 0.0, True))
    assert list(rows)[:4] == ["feature_feature_low", "feature_low", "feature_line", "target_high"]
    assert np.array_equal(rows[["low", "high"]].T, fit.interval(table.x))
    assert rows["line"].tolist() == [2, 3, 4, 5, 6, 7]


def test_the_target_cannot_be_a_feature(read):
    with pytest.raises(ValueError, match="'y' is used twice"):
        read("x,y\n1,2\n", ["x", "Y"])
