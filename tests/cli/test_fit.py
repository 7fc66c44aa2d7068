"""`ridgelab fit`, on small tables and on published ones."""

import io
import json
import re
import shlex
import sys
from fractions import Fraction
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import pandas as pd
import pytest

from ridgelab.cli import main
from ridgelab.polynomial.exact import correct_digits
from ridgelab.polynomial.fit import fit_polynomial, load_fit

pytestmark = pytest.mark.filterwarnings("always::UserWarning")


@pytest.fixture
def fit(capsys):
    """The command's JSON, and its warnings."""

    def fit(file, target, *options):
        main(["fit", str(file), "--target", target, "--json", *map(str, options)])
        printed = capsys.readouterr()
        return json.loads(printed.out, parse_constant=pytest.fail), printed.err

    return fit


@pytest.mark.parametrize(("degree", "cancels"), [(3, False), (10, True)])
def test_printed_coefficients_that_miss_the_fit_get_a_warning(fit, tmp_path, degree, cancels):
    years, y = np.arange(1980, 2020), np.random.default_rng(0).normal(size=40)
    pd.DataFrame({"year": years, "y": y}).to_csv(file := tmp_path / "t.csv", index=False)
    result, warned = fit(file, "y", "--degree", degree)
    summed = sum(Fraction(c) * 2000**power for power, c in enumerate(result["coefficients"]))
    assert (abs(summed - fit_polynomial(years, y, degree).predict([2000])[0]) > 1e-3) == cancels
    assert ("use --save" in warned) == cancels
    assert "use --save" not in fit(file, "y", "--degree", degree, "--save", tmp_path / "f.json")[1]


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


def test_the_text_survives_an_ascii_terminal(parabola, monkeypatch):
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    main(["fit", str(parabola), "--target", "y", "--degree", "2"])
    lines = terminal.buffer.getvalue().decode("ascii").splitlines()
    assert lines[0].endswith(r"gr\xf6\xdfe: degree 2")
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


def test_the_commands_of_the_readme_run_as_typed(tmp_path, monkeypatch, capsys):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    main(["init", str(tmp_path)])
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    for command in re.findall("^ridgelab ((?:fit|predict) .*)", readme, re.MULTILINE):
        main(shlex.split(command, comments=True))
        printed = capsys.readouterr()
        assert not printed.err
    table = pd.read_csv("examples/stopping.csv")
    curve = np.polyfit(table.speed, table.distance, load_fit("fit.json").degree)
    predicted = pd.read_csv(io.StringIO(printed.out))
    assert predicted.fitted.tolist() == pytest.approx(np.polyval(curve, table.speed))


def test_the_original_auto_mpg_gives_the_same_fit_as_its_csv(fit, shared):
    options = ["--degree", 2, "--features"]
    original, _ = fit(shared / "data/real/auto-mpg.data", "1", "--no-header", *options, "4")
    clean, _ = fit(shared / "data/real/auto-mpg.csv", "mpg", *options, "horsepower")
    assert original["coefficients"] == clean["coefficients"]


def test_the_origin_of_dates_is_printed(fit, tmp_path, capsys):
    file = tmp_path / "dates.csv"
    file.write_text("day,y\n2024-03-01,2\n2024-02-28,0\n2024-03-03,4\n")
    result, _ = fit(file, "y", "--features", "day")
    assert (result["origins"], result["coefficients"]) == ({"day": "2024-02-28"}, [0, 1])
    main(["fit", str(file), "--target", "y", "--features", "day"])
    assert "day is in days since 2024-02-28" in capsys.readouterr().out


def test_the_intercept_is_told_from_a_column_named_1(tmp_path, capsys):
    (tmp_path / "bare").write_text("0,3\n1,5\n2,7\n")
    main(["fit", str(tmp_path / "bare"), "--no-header", "--target", "2"])
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[3:5]]
    assert rows == [["intercept", "3.0"], ["1", "2.0"]]


@pytest.mark.parametrize("seed", range(4))
def test_python_and_the_command_choose_the_same_degree(fit, tmp_path, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 30))
    table = pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.3 * noise})
    table.to_csv(tmp_path / "a.csv", index=False)
    result, _ = fit(tmp_path / "a.csv", "y", "--degree", "auto")
    assert result["coefficients"] == fit_polynomial(x, table.y, "auto").coefficients.tolist()


@pytest.mark.parametrize("option", ["--save", "--plot"])
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_the_table_is_never_overwritten(fit, parabola, option, link):
    before, alias = parabola.read_bytes(), parabola.with_name("alias.png")
    link(alias, parabola)
    for table in (parabola, alias):
        with pytest.raises(SystemExit, match="would overwrite the table"):
            fit(table, "y", option, alias)
    assert parabola.read_bytes() == alias.read_bytes() == before


def test_the_plot_never_overwrites_the_saved_fit(fit, parabola, tmp_path):
    with pytest.raises(SystemExit, match="both name"):
        fit(parabola, "y", "--save", tmp_path / "a.png", "--plot", tmp_path / "a.png")


def test_a_plot_with_no_band_says_why(fit, parabola):
    _, warnings = fit(parabola, "y", "--penalty", 1, "--plot", parabola.with_suffix(".svg"))
    assert "the plot has no band, since a penalty" in warnings
