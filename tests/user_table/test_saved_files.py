"""Each of the shared files, as people save them, gives its listed answer in every way of use."""

import csv
import io
import json
import re

import numpy as np
import pytest

from ridgelab.cli import main
from ridgelab.config import load
from ridgelab.studies.polynomial import grid
from ridgelab.studies.polynomial.tables import fit_degrees

pytestmark = pytest.mark.filterwarnings("always::UserWarning")

LINE = [1.0693548387096774, 1.9908602150537635]
DAILY = [5.051075268817204, LINE[1]]
PLANE = [2.2854725834144007, 1.841568835923345, 0.006413178301621574]
# For each file: its entry in the config, the coefficients, its rows of data, and a warning.
FILES = {
    "space_aligned.txt": ({"target": "gain"}, LINE, 5, ""),
    "commented_header.txt": ({"target": "gain"}, LINE, 5, ""),
    "no_header.data": ({"target": "2", "features": ["1"], "header": False}, LINE, 5, ""),
    "r_write_table.tsv": ({"target": "gain"}, LINE, 5, ""),
    "stars_missing.csv": ({"target": "gain"}, LINE, 6, "dropped 1 row"),
    "sentinel_999.csv": ({"target": "litter", "missing": ["-999"]}, LINE, 6, "dropped 1 row"),
    "units_row.csv": ({"target": "gain"}, LINE, 5, "units"),
    "row_numbers_named.csv": ({"target": "gain"}, [111 / 110, 137 / 550, 41 / 22], 5, "'rownames'"),
    "date_x.csv": ({"target": "level", "features": ["date"]}, [10, 0.5], 5, ""),
    "thousands_commas.csv": ({"target": "yield"}, PLANE, 6, "not used"),
    "total_row.csv": ({"target": "yield"}, PLANE, 6, "total .* left out"),
    "date_as_number.csv": (
        {"target": "T", "features": ["YYYYMMDD"], "date_format": "%Y%m%d"},
        [1.0285714285714285, 0.9885714285714285],
        6,
        "",
    ),
    "month_first_dates.csv": ({"target": "Level"}, [5.406116961684965, 0.2838001344387184], 5, ""),
    "quarters.csv": (
        {"target": "OBS_VALUE", "features": ["TIME_PERIOD"]},
        [4.270218861116043, 0.04152794905876764],
        5,
        "",
    ),
    "currency.csv": ({"target": "revenue"}, [100 * each for each in LINE], 5, r"unit \$"),
    "percent.csv": ({"target": "response"}, LINE, 5, "unit %"),
    "flags.tsv": ({"target": "2020", "features": ["2019"]}, LINE, 6, "flags 'e'"),
    "repeated_header.csv": ({"target": "loss"}, LINE, 5, "repeated header"),
    "instrument_notes.csv": ({"target": "Abs"}, [3.8324, -0.00758], 5, "notes below"),
    "format_row.txt": ({"target": "111_00060", "features": ["datetime"]}, DAILY, 5, "line 7"),
    "two_tables.csv": ({"target": "Size", "features": ["Mkt"]}, LINE, 5, "second table"),
    "three_row_header.csv": ({"target": "Close", "features": ["Date"]}, DAILY, 5, ""),
    "gbk.csv": ({"target": "产量", "encoding": "gbk"}, LINE, 5, ""),
}


def flags(entry, without=()):
    """Write an entry of the config as options of the command."""
    words = []
    for key, value in entry.items():
        if key not in without:
            option = f"--{key.replace('_', '-')}"
            words += ["--no-header"] if key == "header" else [option, *np.atleast_1d(value)]
    return list(map(str, words))


@pytest.mark.parametrize("name", FILES)
def test_fit_and_predict(shared, tmp_path, capsys, name):
    entry, coefficients, rows, warning = FILES[name]
    file, saved = str(shared / "data/saved-files" / name), str(tmp_path / "fit.json")
    main(["fit", file, *flags(entry), "--json", "--save", saved])
    printed = capsys.readouterr()
    fit = json.loads(printed.out)
    assert fit["coefficients"] == pytest.approx(coefficients, rel=1e-13, abs=0)
    assert re.search(warning, printed.err) if warning else not printed.err

    main(["predict", saved, file, *flags(entry, without=("target", "features", "date_format"))])
    _, *predicted = csv.reader(io.StringIO(capsys.readouterr().out))
    assert len(predicted) == rows
    first = [0] if fit["origins"] else np.array(predicted[0][:-3], float)
    assert float(predicted[0][-3]) == pytest.approx(np.dot(coefficients, [1, *first]))


@pytest.mark.usefixtures("recwarn")  # keeps the expected warnings out of the report
@pytest.mark.parametrize("name", FILES)
def test_the_workflows_job(shared, name):
    entry, coefficients, *_ = FILES[name]
    config = {"polynomial": {"tables": [{"name": "a", "file": name, **entry}]}}
    (table,) = load(config, [shared / "data/saved-files"]).polynomial.tables
    call = grid._table_call(table, "tables:fit_degrees", degrees=[1], seed=0)
    assert fit_degrees(**call.arguments)["coefficient"].tolist() == pytest.approx(coefficients)


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("no_header.data", "--target 2 --features 1", "--no-header"),
        ("gbk.csv", "--target 产量", "--encoding"),
    ],
)
def test_an_error_names_the_option_that_is_missing(shared, name, options, advice):
    with pytest.raises(SystemExit, match=advice):
        main(["fit", str(shared / "data/saved-files" / name), *options.split()])
