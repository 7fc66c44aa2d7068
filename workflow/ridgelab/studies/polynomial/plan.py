"""The polynomial study's jobs, tables and figures."""

import math
from typing import Any

from ridgelab.config.polynomial import Polynomial, Table
from ridgelab.jobs import Figure, Job, Study, condition


def plan(config: Polynomial, seed: int) -> Study:
    sample = {key: getattr(config, key) for key in ("function", "domain", "noise_sd", "rows")}
    surface = {**dict(config.surface), "seed": seed}
    digits = {**dict(config.digits), "degrees": sorted(config.digits.degrees), "seed": seed}
    arguments = {
        "curves": _job(
            "one_variable:fit_curves",
            "curves",
            {**sample, "degrees": sorted(config.curve_degrees), "seed": seed},
        ),
        "sweeps": [_sweep(config, sample, penalty, seed) for penalty in sorted(config.penalties)],
        "surfaces": _job(
            "surface:fit_surfaces",
            "surfaces",
            {key: value for key, value in surface.items() if key != "repeats"},
        ),
        "coefficients": _job(
            "surface:recover_coefficients",
            "coefficients",
            surface,
            seconds=_seconds(config.surface.repeats, config.surface.rows),
        ),
        "digits": _job(
            "digits:count_digits",
            "digits",
            digits,
            seconds=config.digits.repeats * sum(1e-6 * p**5 for p in config.digits.degrees),
        ),
        "tables": [{"name": table.name, **_table_jobs(table, seed)} for table in config.tables],
    }
    tables = ["curves", "mse_vs_degree", "surfaces", "coefficients", "digits", "tables", "claims"]
    figures = [
        Figure("polynomial_curves", "plots.polynomial:plot_curves", ["curves"]),
        Figure("polynomial_degree", "plots.polynomial:plot_degree", ["mse_vs_degree"]),
        Figure(
            "polynomial_surface", "plots.polynomial:plot_surfaces", ["surfaces", "coefficients"]
        ),
        Figure("polynomial_digits", "plots.polynomial:plot_digits", ["digits"]),
    ]
    for table in config.tables:
        own = [f"table_{table.name}_{part}" for part in ("fitted", "degrees", "coefficients")]
        tables += own
        plot = "plots.polynomial_table:plot_table"
        figures.append(
            Figure(f"polynomial_table_{table.name}", plot, own[:2], caption="polynomial_table")
        )
    return Study("polynomial", "studies.polynomial.summary:summarise", arguments, tables, figures)


def _sweep(config: Polynomial, sample: dict[str, Any], penalty: float, seed: int) -> Job:
    sizes = {"repeats": config.repeats, "test_rows": config.test_rows}
    fits = 6 * config.repeats * len(config.degrees)  # one to all rows, and one for each fold
    return _job(
        "one_variable:sweep_degrees",
        f"penalty={penalty}",
        {**sample, **sizes, "degrees": sorted(config.degrees), "penalty": penalty, "seed": seed},
        seconds=_seconds(fits, config.rows + config.test_rows),
    )


def _table_jobs(table: Table, seed: int) -> dict[str, Job]:
    source = {key: getattr(table, key) for key in ("file", "target", "features", "decimal")}
    model = {"source": source, "penalty": table.penalty, "intercept": table.intercept}
    megabytes = table.file.stat().st_size / 1e6
    needs = {"seconds": 120 + 10 * megabytes, "megabytes": 40 * megabytes}
    degrees = table.degrees and sorted(table.degrees)
    fits = _job(
        "tables:fit_degrees",
        f"table={table.name}",
        {**model, "degrees": degrees, "seed": seed},
        **needs,
    )
    fitted = _job(
        "tables:predict_rows", f"table={table.name},fitted", {**model, "fits": fits}, **needs
    )
    return {"fits": fits, "fitted": fitted}


def _seconds(fits: int, rows: int) -> float:
    return fits * (1e-3 + 1e-6 * rows)


def _job(
    function: str, name: str, arguments: dict[str, Any], seconds: float = 0, megabytes: float = 0
) -> Job:
    """The rule is named after the function. `seconds` and `megabytes` are generous estimates."""
    return condition(
        "polynomial",
        function.partition(":")[2],
        name,
        f"studies.polynomial.{function}",
        arguments,
        mem_mb=1500 + math.ceil(megabytes),
        minutes=5 + math.ceil(seconds / 60),
        local=seconds == 0,
    )
