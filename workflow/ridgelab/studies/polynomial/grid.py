"""List the polynomial study's jobs, with one function for each rule in `rules/polynomial.smk`."""

import math

from ridgelab.names import for_path
from ridgelab.studies.calls import Call, Setup
from ridgelab.studies.polynomial.config import Polynomial, Table
from ridgelab.user_table.text import MAX_BYTES


def curves(setup: Setup) -> Call:
    degrees = sorted(setup.config.section(Polynomial).curve_degrees)
    return _call("one_variable:fit_curves", {**_sample_arguments(setup), "degrees": degrees})


def sweeps(setup: Setup) -> list[Call]:
    config = setup.config.section(Polynomial)
    shared = {**_sample_arguments(setup), "repeats": config.repeats, "test_rows": config.test_rows}
    fits = 6 * config.repeats * len(config.degrees)  # one to all rows, and one for each fold
    return [
        _call(
            "one_variable:sweep_degrees",
            {**shared, "degrees": sorted(config.degrees), "penalty": penalty},
            name=str(penalty),
            seconds=_seconds(fits, config.rows + config.test_rows),
        )
        for penalty in sorted(config.penalties)
    ]


def surfaces(setup: Setup) -> Call:
    surface = setup.config.section(Polynomial).surface.model_dump(exclude={"repeats"})
    return _call("surface:fit_surfaces", {**surface, "seed": setup.config.seed})


def coefficients(setup: Setup) -> Call:
    surface = setup.config.section(Polynomial).surface
    return _call(
        "surface:recover_coefficients",
        {**dict(surface), "seed": setup.config.seed},
        seconds=_seconds(surface.repeats, surface.rows),
    )


def digits(setup: Setup) -> Call:
    section = setup.config.section(Polynomial).digits
    return _call(
        "digits:count_digits",
        {**dict(section), "degrees": sorted(section.degrees), "seed": setup.config.seed},
        seconds=section.repeats * sum(1e-6 * degree**5 for degree in section.degrees),
    )


def table_fits(setup: Setup) -> list[Call]:
    return [
        _table_call(
            table,
            "tables:fit_degrees",
            degrees=table.degrees and sorted(table.degrees),
            seed=setup.config.seed,
        )
        for table in setup.config.section(Polynomial).tables
    ]


def table_predictions(setup: Setup) -> list[Call]:
    pairs = zip(setup.config.section(Polynomial).tables, table_fits(setup), strict=True)
    return [_table_call(table, "tables:predict_rows", fits=fits) for table, fits in pairs]


def summary(setup: Setup) -> Call:
    parts = (curves, sweeps, surfaces, coefficients, digits, table_fits, table_predictions)
    arguments: dict[str, object] = {part.__name__: part(setup) for part in parts}
    arguments["table_names"] = [table.name for table in setup.config.section(Polynomial).tables]
    return Call("studies.polynomial.summary:summarise", arguments)


def _sample_arguments(setup: Setup) -> dict[str, object]:
    """Give the arguments that define the noisy samples in one variable."""
    keys = ("function", "domain", "noise_sd", "rows")
    section = setup.config.section(Polynomial)
    return {key: getattr(section, key) for key in keys} | {"seed": setup.config.seed}


def _table_call(table: Table, function: str, **arguments: object) -> Call:
    """Describe a job on one of the user's tables, with resources that grow with the file."""
    keys = ("file", "target", "features", "decimal", "missing", "header", "encoding", "date_format")
    source = {key: getattr(table, key) for key in keys}
    model = {"source": source, "penalty": table.penalty, "intercept": table.intercept}
    # The job refuses a file over the size limit without reading it, so it needs no extra memory.
    size = table.megabytes if table.megabytes <= MAX_BYTES / 1e6 else 0
    name = for_path(table.name)
    return _call(function, model | arguments, name, seconds=120 + 10 * size, megabytes=40 * size)


def _seconds(fits: int, rows: int) -> float:
    return fits * (1e-3 + 1e-6 * rows)


def _call(
    function: str,
    arguments: dict[str, object],
    name: str = "",
    seconds: float = 0,
    megabytes: float = 0,
) -> Call:
    """Describe a job of this study. `seconds` and `megabytes` are generous estimates."""
    return Call(
        f"studies.polynomial.{function}",
        arguments,
        name,
        mem_mb=1500 + math.ceil(megabytes),
        minutes=5 + math.ceil(seconds / 60),
    )
