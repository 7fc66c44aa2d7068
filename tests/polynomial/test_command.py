"""`ridgelab fit`, on small tables and on published ones."""

import json
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import pandas as pd
import pytest

import ridgelab
from ridgelab.cli import main
from ridgelab.polynomial.exact import correct_digits
from ridgelab.polynomial.fit import fit_polynomial

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


@pytest.fixture
def fit(capsys):
    """The command's JSON, and its warnings."""

    def fit(file, target, *options):
        main(["fit", str(file), "--target", target, "--json", *map(str, options)])
        printed = capsys.readouterr()
        return json.loads(printed.out, parse_constant=pytest.fail), printed.err

    return fit


@pytest.fixture
def parabola(tmp_path):
    file = tmp_path / "a table.csv"
    rows = "".join(f"{x},{x % 3},{1 + 2 * x * x}\n" for x in range(12))
    file.write_text(f"cost $ \\frac $,größe,y\n{rows}?,0,5\n", encoding="utf-8")
    return file


def test_json_has_null_for_what_is_undefined(fit, parabola):
    result, warnings = fit(parabola, "Y", "--penalty", 1, "--no-intercept")
    assert result["terms"] == ["cost $ \\frac $", "größe"]
    assert result["standard_errors"] == [None, None]
    assert (result["rows"], result["dropped_rows"], result["rank"]) == (12, 1, 2)
    assert warnings.startswith("ridgelab fit: warning: dropped 1 row ")


@pytest.mark.parametrize(
    ("suffix", "start", "features"),
    [(".png", b"\x89PNG", []), (".PDF", b"%PDF", ["--features", "cost $ \\frac $"])],
)
def test_auto_degree_with_a_plot(fit, parabola, suffix, start, features):
    plot = parabola.with_suffix(suffix)
    result, _ = fit(parabola, "y", "--degree", "auto", "--plot", plot, *features)
    assert result["degree"] == 2
    assert [value for value in result["coefficients"] if value] == [1, 2]
    assert plot.read_bytes().startswith(start)


def test_the_text_survives_an_ascii_terminal(parabola):
    environment = {
        **os.environ,
        "PYTHONIOENCODING": "ascii",
        "PYTHONPATH": str(Path(ridgelab.__file__).parent.parent),
    }
    command = [sys.executable, "-m", "ridgelab", "fit", parabola, "--target", "y", "--degree", "2"]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert lines[3].split() == ["1", "1.0", "0"]
    assert lines[-1].startswith("rows 12 (1 dropped), rank 6, R^2 1,")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "fit.txt"], "must end in .png"),
        (["--features", "z"], "no column is named 'z'"),
        (["--degree", "99"], "5050 terms"),
        (["--degree", "-1"], "expected auto or a whole number"),
        (["--penalty", "nan"], "expected a finite number"),
    ],
)
def test_a_fault_exits_with_its_cause(parabola, capsys, options, message):
    with pytest.raises(SystemExit) as exit_:
        main(["fit", str(parabola), "--target", "y", *options])
    printed = capsys.readouterr()
    assert exit_.value.code
    assert message in f"{exit_.value.code} {printed.err}"
    assert printed.out == ""


def test_nist_sets_have_13_digits(fit, shared):
    sets = pd.read_csv(shared / "data/nist/certified.csv", dtype=str).groupby("dataset")
    assert len(sets) == 11
    for name, rows in sets:
        options = ["--no-intercept"] * (rows["intercept"].iloc[0] == "false")
        file = shared / f"data/nist/{name}.csv"
        result, warnings = fit(file, "y", "--degree", rows["degree"].iloc[0], *options)
        assert not warnings
        for ours, theirs in [
            ("coefficients", "estimate"),
            ("standard_errors", "standard_deviation"),
        ]:
            assert correct_digits(result[ours], list(map(Fraction, rows[theirs]))) >= 13, name


def test_hard_fits_give_their_answers(fit, shared):
    cases = json.loads((shared / "data/hard-fits/index.json").read_text())
    assert cases
    for case in cases:
        file = shared / f"data/hard-fits/{case['slug']}.csv"
        options = ["--degree", case["degree"], "--penalty", case["penalty"]]
        arguments = [file, case["target"], *options, "--features", *case["features"]]
        if case["expect"] == "refusal":
            with pytest.raises(SystemExit, match="7392009768 terms"):
                fit(*arguments)
            continue
        result, warnings = fit(*arguments)
        assert ("rank" in warnings) == ("rank" in case["expect"])
        assert ("dropped" in warnings) == ("dropped" in case["expect"])
        if "expected_coefficients" in case:
            assert result["coefficients"] == pytest.approx(case["expected_coefficients"], 1e-12, 0)
        if "expected_fitted" in case:
            table = pd.read_csv(file, dtype=str).astype(float)
            x, y = table[case["features"]], table[case["target"]]
            with catch_warnings(action="ignore"):
                fitted = fit_polynomial(x, y, case["degree"], penalty=case["penalty"]).predict(x)
            allowed = 1e-9 * np.ptp(y) + 1e-14 * y.abs().max()
            assert np.abs(fitted - case["expected_fitted"]).max() <= allowed
            assert result["rank"] == case["rank"]


@pytest.mark.parametrize(
    ("name", "target", "feature", "dropped", "expected"),
    [
        (
            "auto-mpg",
            "mpg",
            "horsepower",
            6,
            [56.900099702113, -0.466189629947353, 1.23053610077391e-3],
        ),
        (
            "winequality-red",
            "quality",
            "alcohol",
            0,
            [-0.535683969125158, 0.809023844965574, -0.0205945433107794],
        ),
        (
            "co2-annmean-mlo",
            "Mean",
            "Year",
            0,
            [50332.3235275645, -51.8487698239082, 0.013433919594167],
        ),
    ],
)
def test_published_tables(fit, shared, name, target, feature, dropped, expected):
    result, _ = fit(shared / f"data/real/{name}.csv", target, "--features", feature, "--degree", 2)
    assert result["coefficients"] == pytest.approx(expected, rel=1e-13, abs=0)
    assert result["dropped_rows"] == dropped


def test_a_published_table_with_a_short_header_is_refused(fit, shared):
    with pytest.raises(SystemExit, match=r"line 2 has 7 fields.*has 6"):
        fit(shared / "data/real/co2-mm-mlo.csv", "Average", "--features", "Decimal Date")
