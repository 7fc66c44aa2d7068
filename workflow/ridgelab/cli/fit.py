"""`ridgelab fit`: fit a polynomial to a table, and print or plot it."""

import argparse
import json
import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from ridgelab.cli import reading
from ridgelab.printing import aligned, rounded

if TYPE_CHECKING:  # these load NumPy and numba
    from ridgelab.polynomial.cross_validation import CrossValidation
    from ridgelab.polynomial.fit import PolynomialFit
    from ridgelab.user_table.read import UserTable

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a table with commas, semicolons, tabs or spaces")
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add(
        "--features",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="the columns to predict it from (default: all others that hold numbers)",
    )
    add(
        "--degree",
        type=_degree,
        default=1,
        metavar="N|auto",
        help="the highest total degree, or auto to choose it by cross-validation (default: 1)",
    )
    add(
        "--penalty",
        type=_penalty,
        default=0.0,
        metavar="L",
        help="add L times the squared coefficients, bar the intercept, to the squared error",
    )
    add("--no-intercept", dest="intercept", action="store_false", help="fit no constant term")
    add("--json", action="store_true", help="print JSON")
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="draw the fit, its prediction interval and its residuals (PNG, PDF or SVG)",
    )
    add("--save", type=Path, metavar="FILE", help="keep the fit as JSON, for `ridgelab predict`")
    reading.add_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ridgelab.user_table.read import read_table

    _check_outputs(arguments.file, arguments.plot, arguments.save)
    table = read_table(
        arguments.file, arguments.target, arguments.features, **reading.options(arguments)
    )

    # These are imported after the table is read, so that a fault in the table is reported without
    # waiting for numba to load.
    from ridgelab.polynomial.cross_validation import cross_validate
    from ridgelab.polynomial.fit import error_from_rounded_coefficients
    from ridgelab.user_table.fit import fit_table

    model = {"penalty": arguments.penalty, "intercept": arguments.intercept}
    validation = cross_validate(table.x, table.y, **model) if arguments.degree == "auto" else None
    fit = fit_table(table, validation.chosen if validation else arguments.degree, **model)
    if arguments.save:
        fit.save(arguments.save)
    else:
        error = error_from_rounded_coefficients(fit)
        if error > 1e-3 * float(table.y.max() - table.y.min()) > 0:
            warnings.warn(
                f"the terms nearly cancel, so a sum of the printed ones may be off by {error:.1g}: "
                "use --save, and then `ridgelab predict`",
                stacklevel=1,
            )
    print((_as_json if arguments.json else _as_text)(table, fit, validation))
    if arguments.plot:
        _plot(table, fit, validation, arguments.plot)


def _check_outputs(table: Path, plot: Path | None, save: Path | None) -> None:
    """Refuse an unknown plot format, or an output that would overwrite the table or the other."""
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(f"--plot {plot}: the name must end in .png, .pdf or .svg")
    for option, path in [("--plot", plot), ("--save", save)]:
        if path and path.exists() and table.exists() and path.samefile(table):
            raise ValueError(f"{option} {path} would overwrite the table: choose another name")
    if plot and save and plot.resolve() == save.resolve():
        raise ValueError(f"--plot and --save both name {save}")


def _as_json(table: "UserTable", fit: "PolynomialFit", validation: "CrossValidation | None") -> str:
    from ridgelab.polynomial.json_file import finite_or_none

    result = {
        "target": table.target,
        "features": table.features,
        "origins": table.origins,
        "degree": fit.degree,
        "penalty": fit.penalty,
        "intercept": fit.intercept,
        "rows": fit.rows,
        "dropped_rows": table.dropped_rows,
        "terms": fit.terms,
        "coefficients": fit.coefficients.tolist(),
        "standard_errors": [finite_or_none(error) for error in fit.standard_errors],
        "rank": fit.rank,
        "r2": finite_or_none(fit.r2),
        "rmse": finite_or_none(fit.rmse),
        "cross_validation": validation
        and [
            {"degree": degree, "mse": mse, "se": finite_or_none(se)}
            for degree, mse, se in zip(
                validation.degrees, validation.mse, validation.se, strict=True
            )
        ],
    }
    return json.dumps(result, indent=2)


def _as_text(table: "UserTable", fit: "PolynomialFit", validation: "CrossValidation | None") -> str:
    from ridgelab.polynomial.fit import coefficient_table

    penalty = f", penalty {fit.penalty:g}" if fit.penalty else ""
    origins = "".join(f"\n{name} is in days since {day}" for name, day in table.origins.items())
    blocks = [
        f"{table.target} on {', '.join(table.features)}: degree {fit.degree}{penalty}{origins}",
        aligned(coefficient_table(fit)),
        f"rows {fit.rows} ({table.dropped_rows} dropped), rank {fit.rank}, "
        f"R^2 {rounded(fit.r2, 6)}, RMSE {rounded(fit.rmse)}",
    ]
    if validation:
        scores = [
            (f"{degree}{' (chosen)' * (degree == fit.degree)}", rounded(mse), rounded(se))
            for degree, mse, se in zip(
                validation.degrees, validation.mse, validation.se, strict=True
            )
        ]
        blocks.append(aligned([("degree", "validation MSE", "standard error"), *scores]))
    return "\n\n".join(blocks)


def _plot(
    table: "UserTable", fit: "PolynomialFit", validation: "CrossValidation | None", file: Path
) -> None:
    from ridgelab import files
    from ridgelab.plots.table_fit import plot_table
    from ridgelab.plots.theme import theme, to_bytes
    from ridgelab.polynomial.intervals import REASONS
    from ridgelab.user_table.fit import degree_rows, fit_table, fitted_rows

    degrees = None
    if validation:
        # Warnings about the degrees that were not chosen would only confuse.
        with warnings.catch_warnings(action="ignore"):
            fits = [
                fit_table(table, degree, fit.penalty, fit.intercept)
                for degree in validation.degrees
            ]
        degrees = degree_rows(validation, fits)
    rows = fitted_rows(table, fit)
    for reason in rows["no_interval"].dropna().unique():
        warnings.warn(f"the plot has no band, since {REASONS[reason]}", stacklevel=1)
    with theme():
        files.write(file, to_bytes(plot_table(rows, degrees), file.suffix.lower()))


def _degree(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected auto or a whole number, 0 or more: {text!r}")
    return text if text == "auto" else int(text)


def _penalty(text: str) -> float:
    try:
        if 0 <= (penalty := float(text)) < math.inf:
            return penalty
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a finite number, 0 or more: {text!r}")
