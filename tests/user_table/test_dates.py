"""Dates in each form count the days that the calendar has, or are refused."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from ridgelab.user_table.cells import TableWarning
from ridgelab.user_table.read import read_features, read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def dated(save):
    return lambda *cells: save("x,y\n" + "".join(f'"{cell}",{k}\n' for k, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("first", "second", "days", "origin"),
    [
        ("2020-02-28", "2020-03-01", 2, "2020-02-28"),
        ("2020/2/28", "2020.03.01", 2, "2020-02-28"),
        ("2020-01", "2020-03", 60, "2020-01-01"),
        ("2020M01", "2020 MAR", 60, "2020-01-01"),
        ("01/2020", "3/2020", 60, "2020-01-01"),
        ("2019-Q4", "2020Q3", 274, "2019-10-01"),
        ("Q1 2020", "2020 q2", 91, "2020-01-01"),
        ("28 Feb 2020", "March 1, 2020", 2, "2020-02-28"),
        ("1066-10-14", "2066-10-14", 365243, "1066-10-14"),
        ("28.02.2020", "1.3.2020", 2, "2020-02-28"),
        ("2/28/2020", "3/1/2020 6:00 PM", 2.75, "2020-02-28"),
        ("2/28/2020 12:00:00 AM", "2/28/2020 12:00 pm", 0.5, "2020-02-28"),
        ("2020-02-28 6:00", "2020-02-29T12:00:00.0", 1.25, "2020-02-28T06:00:00"),
        ("2020-02-28T12:00+06:00", "2020-02-28 12:00 UTC", 0.25, "2020-02-28T12:00:00+06:00"),
    ],
)
def test_dates_count_days_since_the_earliest(dated, first, second, days, origin):
    table = read_table(dated(second, first), "y")
    assert (table.x.tolist(), table.origins) == ([[days], [0]], {"x": origin})


@pytest.mark.parametrize("seed", range(3))
def test_random_times_agree_with_pandas_and_with_the_rows_to_predict(save, seed):
    steps = np.random.default_rng(seed).integers(0, 10**15, 20).tolist()
    times = pd.Series([datetime(1990, 1, 1) + timedelta(microseconds=step) for step in steps])
    file = save(pd.DataFrame({"t": times, "y": 1.5}).to_string(index=False, col_space=30))
    table = read_table(file, "y")
    assert table.x[:, 0] == pytest.approx((times - times.min()) / pd.Timedelta(days=1), rel=1e-15)
    assert (read_features(file, ["t"], origins=table.origins).x == table.x).all()


@pytest.mark.parametrize(
    ("form", "is_stated"),
    [
        *[
            (form, False)
            for form in ["%d/%m/%Y", "%m-%d-%Y", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]
        ],
        *[
            (form, True)
            for form in ["%Y%m%d", "%d%m%Y", "%Y%m%d%H%M", "%Y-%d-%m", "%d-%b-%y", "%Y.%j"]
        ],
    ],
)
def test_random_dates_come_back_from_any_format(dated, form, is_stated):
    minutes = np.random.default_rng(0).integers(0, 10**7, 30)
    times = pd.Timestamp("2001-01-01") + pd.to_timedelta(minutes, "min")
    times = times if "%M" in form else times.normalize()
    file = dated(*times.strftime(form))
    table = read_table(file, "y", date_format=form if is_stated else None)
    assert table.x[:, 0] == pytest.approx((times - times.min()) / pd.Timedelta(days=1), rel=1e-15)
    assert (read_features(file, ["x"], table.origins, table.date_formats).x == table.x).all()


def test_a_first_date_that_starts_with_a_letter_is_no_unit(save):
    assert read_features(
        save("x\nQ4 2020\n2021-01-01\n"), ["x"], {"x": "2020-10-01"}
    ).x.tolist() == [[0], [92]]


def test_a_dropped_row_does_not_set_the_origin(save):
    with pytest.warns(TableWarning, match="dropped 2 rows"):
        table = read_table(save("x,y\n2020-01-01,\n,1\n2020-01-05,1\n2020-01-06,2\n"), "y")
    assert (table.x.tolist(), table.origins) == ([[0], [1]], {"x": "2020-01-05"})


@pytest.mark.parametrize(
    ("cells", "form", "days"),
    [
        (["20231231", "20240101"], "%Y%m%d", 1),
        (["20231231.0", "20240101.0"], "%Y%m%d", 1),
        (["202312", "202401"], "%Y%m", 31),
        (["31122023", "01012024"], "%d%m%Y", 1),
        (["2023123118", "2024010100"], "%Y%m%d%H", 0.25),
    ],
)
def test_digits_are_numbers_until_a_format_is_given(dated, cells, form, days):
    with pytest.warns(TableWarning, match=f"'x' is fitted as plain .* --date-format {form} "):
        assert read_table(dated(*cells), "y").x[:, 0].tolist() == list(map(float, cells))
    assert read_table(dated(*cells), "y", date_format=form).x.tolist() == [[0], [days]]


@pytest.mark.parametrize("cells", [["2020", "2021"], ["202312", "202313"], ["120101", "120102"]])
def test_other_whole_numbers_get_no_warning(dated, cells):
    assert not read_table(dated(*cells), "y").origins


def test_a_format_leaves_the_other_features_as_they_are(save):
    file = save("a,b,c,y\n202312,250000,2024-01-01,1\n202401,250001,2024-01-03,2\n")
    table = read_table(file, "y", date_format="%Y%m")
    assert table.x.tolist() == [[0, 250000, 0], [31, 250001, 2]]
    assert table.date_formats == {"a": "%Y%m"}


def test_the_century_of_a_short_year_is_announced(dated):
    with pytest.warns(TableWarning, match="read as 1969 to 2068"):
        assert read_table(dated("12/31/99", "1/1/00"), "y").x.tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("cells", "form", "message"),
    [
        (["01/02/2021", "1/3/2021"], None, "line 2.*swapped.*--date-format %d/%m/%Y or %m/%d/%Y"),
        (["1.2.2021 10:00"], None, "swapped.*--date-format %d.%m.%Y or"),
        (["14-03-21", "15-03-21"], None, "swapped.*--date-format %d-%m-%y or %y-%m-%d"),
        (["14/3/2021", "15/3/2021", "3/16/2021"], None, "line 4.*form %d/%m/%Y.*--date-format"),
        (["14-Mar-21"], None, "line 2.*--date-format"),
        (["2021-Q1", "2021-Q5"], None, "line 3.*not a date"),
        (["2021-03-01", "2021-02-30"], None, "line 3.*not a date"),
        (["2021-03-01", "44256"], None, "line 3.*not a date"),
        (["2021-03-01T10:00Z", "2021-03-01T11:00"], None, "line 3.*time zone"),
        (["20210301", "20210302", "202113"], "%Y%m%d", "line 4.*not a date in the form %Y%m%d"),
        (["3/14/2021"], "%d/%m/%Y", "line 2.*not a date in the form %d/%m/%Y"),
        (["1", "2"], "%Y%m%d", "no feature holds dates"),
        (["1", "2"], "%Q", "'%Q' is not a date format"),
        (["1", "2"], "%d%d", "'%d%d' is not a date format"),
    ],
)
def test_a_date_in_doubt_is_refused(dated, cells, form, message):
    with pytest.raises(ValueError, match=message):
        read_table(dated(*cells), "y", ["x"], date_format=form)
