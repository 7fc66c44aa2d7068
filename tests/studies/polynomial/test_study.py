"""The experiments against theory, their claims against faults, and the real workflow."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest

from ridgelab.cli import main
from ridgelab.config import load
from ridgelab.names import for_path
from ridgelab.polynomial.fit import fit_polynomial
from ridgelab.studies.polynomial import grid
from ridgelab.studies.polynomial.digits import count_digits
from ridgelab.studies.polynomial.one_variable import cubic, fit_curves, sine, sweep_degrees
from ridgelab.studies.polynomial.summary import summarise
from ridgelab.studies.polynomial.surface import fit_surfaces, recover_coefficients
from ridgelab.studies.polynomial.tables import fit_degrees

QUADRATIC = [1, 2, -1, 1.5, -2, 3]


@pytest.fixture(scope="module")
def conditions():
    return {
        "curves": fit_curves(sine, [0, 1], 0.3, 12, [1], 0),
        "sweeps": [
            sweep_degrees(sine, [0, 1], 0.3, 12, [0, 1, 3, 5], p, 150, 200, 0) for p in (0, 0.01)
        ],
        "surfaces": fit_surfaces(QUADRATIC, 0.5, 9, 0),
        # So few rows that normal intervals, in place of Student's, would cover only 86%.
        "coefficients": recover_coefficients(QUADRATIC, 0.5, 9, 1000, 0),
        "digits": count_digits([1, 6, 8, 14], 30, 3, 0),
        "table_names": [],
        "table_fits": [],
        "table_predictions": [],
    }


def failed(conditions, **changes):
    claims = summarise(**{**conditions, **changes})["claims"]
    return {name.partition("[")[0] for name in claims["id"][~claims["holds"]]}


def test_bias_and_variance_are_those_of_the_hat_matrix(conditions):
    x, grid = np.linspace(0, 1, 12), (np.arange(20_000) + 0.5) / 20_000
    for row in pd.concat(conditions["sweeps"]).itertuples():
        powers = np.arange(row.degree + 1)
        design = x[:, None] ** powers
        gram = design.T @ design + row.penalty * np.diag(powers > 0)
        smoother = grid[:, None] ** powers @ np.linalg.solve(gram, design.T)
        assert row.bias2 == pytest.approx(np.mean((smoother @ sine(x) - sine(grid)) ** 2), rel=1e-4)
        variance = 0.3**2 * np.mean(np.sum(smoother**2, axis=1))
        assert abs(row.variance - variance) < 4 * row.variance_se


def test_a_degree_does_not_depend_on_the_others(conditions):
    alone = sweep_degrees(sine, [0, 1], 0.3, 12, [3], 0, 150, 200, 0).iloc[0]
    for column in ("training_mse", "test_mse", "validation_mse"):
        assert alone[column] == pytest.approx(conditions["sweeps"][0][column][2], rel=1e-12)


def test_claims_hold_and_each_can_fail(conditions):
    sweep, coefficients, digits = (
        conditions["sweeps"][0],
        conditions["coefficients"],
        conditions["digits"],
    )
    assert failed(conditions) == set()
    assert failed(conditions, sweeps=[sweep.assign(gap=sweep["variance"])]) == {"parts_add_up"}
    backwards = sweep_degrees(sine, [0, 1], 0.3, 12, [3, 1], 0, 10, 200, 0)
    assert "training_error_never_rises" in failed(conditions, sweeps=[backwards])
    assert failed(conditions, coefficients=coefficients.assign(coverage=0.9)) == {"coverage"}
    poor = digits.assign(digits=9, fewest_digits=9)
    assert failed(conditions, digits=poor) == {"fit_keeps_digits", "digits_lost"}


def test_claims_hold_without_noise(conditions):
    sweep = sweep_degrees(cubic, [0, 1], 0, 12, [1, 2, 3, 4, 5], 0, 30, 200, 0)
    assert failed(conditions, sweeps=[sweep]) == set()
    assert sweep["chosen_share"].tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("function", "message"),
    [(math.sin, "raised TypeError"), (np.log, "gave -inf at x = 0"), (np.diff, "of shape")],
)
def test_a_faulty_function_is_explained(function, message):
    with pytest.raises(ValueError, match=f"polynomial.function must .*{message}"):
        fit_curves(function, [0, 1], 0.1, 5, [1], 0)


TABLE = {"name": "a", "file": __file__, "target": "y"}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"function": "sin"}, "did you mean sine"),
        ({"function": "absent.py:f"}, "no such file"),
        ({"domain": [1, 1]}, "low, high"),
        ({"digits": {"rows": 10}}, "degree 20 needs more than 10 rows"),
        ({"tables": [TABLE, {**TABLE, "name": "A"}]}, "too like"),
        ({"tables": [{**TABLE, "features": list("abcdef"), "degrees": [20]}]}, "230230 terms"),
    ],
)
def test_a_bad_section_is_refused(tmp_path, section, message):
    with pytest.raises(ValueError, match=message):
        load({"polynomial": section}, [tmp_path])


def test_a_table_with_dates_marks_and_no_header_is_fitted_as_by_the_command(tmp_path, capsys):
    file = tmp_path / "levels.data"
    file.write_text("".join(f"2021-03-{d:02} {-999 if d == 4 else d * d}\n" for d in range(2, 14)))
    entry = {"name": "a", "file": str(file), "target": 2, "header": False, "missing": -999}
    (table,) = load({"polynomial": {"tables": [entry]}}, [tmp_path]).polynomial.tables
    call = grid._table_call(table, "tables:fit_degrees", degrees=[2], seed=0)
    with pytest.warns(UserWarning, match="dropped 1 row"):
        fits = fit_degrees(**call.arguments)
    assert fits["coefficient"].tolist() == pytest.approx([4, 4, 1])
    assert fits["model"][0] == "2 on 1 (days since 2021-03-02)"

    options = ["--target", "2", "--no-header", "--missing", "-999", "--degree", "2", "--json"]
    main(["fit", str(file), *options])
    assert json.loads(capsys.readouterr().out)["coefficients"] == fits["coefficient"].tolist()


def test_the_workflow_with_a_users_function_and_table(new_project):
    name = "=cost $\\x$ #1 *_@<a> `b`"
    title = "@../Costs, {2020} $ é"
    stem = for_path(title)
    section = {
        "function": "mine.py:line",
        "degrees": [0, 1, 2],
        "curve_degrees": [1],
        "penalties": [0],
        "repeats": 20,
        "surface": {"repeats": 50},
        "digits": {"degrees": [2], "repeats": 1},
        "tables": [
            {
                "name": title,
                "file": "my data.csv",
                "target": "fitted",
                "degrees": [1, 2, 3],
                "missing": [-999, "n.d."],
            }
        ],
    }
    project = new_project({"studies": ["polynomial"], "polynomial": section})
    (project / "mine.py").write_text("def line(x):\n    return 5 * x\n")
    x = np.arange(2000, 2020)
    y = (x - 2008) ** 2 + np.cos(x)
    pd.DataFrame({name: x, "fitted": y}).to_csv(
        project / "my data.csv", index=False, sep=";", decimal=","
    )
    with (project / "my data.csv").open("a") as file:
        file.write("1999;n.d.\n")
    printed = project.run("polynomial", "paper")
    assert re.search(rf"TableWarning while making \S+{stem}\S+: dropped 1 row", printed)

    assert project.table("polynomial/claims")["holds"].all()
    assert project.table("polynomial/mse_vs_degree")["bias2"].tolist() == pytest.approx(
        [25 / 12, 0, 0]
    )
    chosen = project.table(f"polynomial/table_{stem}_coefficients").query("chosen")
    assert chosen["term"].tolist() == ["1", f"'{name}", f"'{name}^2"]
    assert chosen["coefficient"].tolist() == pytest.approx(fit_polynomial(x, y, 2).coefficients)
    assert (project / f"figures/polynomial_table_{stem}.pdf").exists()
    assert project.table("polynomial/tables")["name"].tolist() == [f"'{title}"]

    with (project / "my data.csv").open("a") as file:
        file.write("2020;144\n")
    jobs = {rule for rule in project.pending("polynomial") if not rule.startswith("plot_")}
    assert jobs == {"fit_degrees", "predict_rows", "summarise_polynomial"}

    fit = f"results/polynomial/table_{stem}_degrees.csv"
    assert "config.polynomial does not make it" in project.run(
        fit, "--config", "polynomial={tables: []}", fails=True
    )
    (project / "my data.csv").unlink()
    assert "my data.csv" in project.run(fit, fails=True)
