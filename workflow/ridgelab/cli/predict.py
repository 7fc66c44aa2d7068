"""`ridgelab predict`: print a saved fit's value and prediction interval for each row of a table."""

import argparse
import csv
import math
import sys
import warnings
from pathlib import Path

from ridgelab.cli import reading
from ridgelab.files import with_apostrophe

_RESULTS = ("fitted", "low", "high")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", type=Path, metavar="FIT", help="a file from `ridgelab fit --save` or `fit.save`")
    add("table", type=Path, metavar="TABLE", help="a table that has the fit's features")
    add(
        "--level",
        type=_level,
        default=0.95,
        metavar="P",
        help="the probability that an interval covers a new observation (default: 0.95)",
    )
    add(
        "--features",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="the table's column for each of the fit's features (default: those of the same name)",
    )
    reading.add_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from ridgelab.polynomial.fit import load_fit
    from ridgelab.user_table.fit import predict_table, prefix_clashes

    fit = load_fit(arguments.fit)
    features = arguments.features or fit.names
    if len(set(features)) != len(features) or len(features) != len(fit.names):
        raise ValueError(
            f"--features needs a different column for each of the fit's: {', '.join(fit.names)}"
        )
    if not (arguments.header or all(name.isdecimal() for name in features)):
        raise ValueError(
            "with --no-header the columns are named 1, 2, ...: use --features to give the number "
            f"of each of the fit's: {', '.join(fit.names)}"
        )
    columns = predict_table(
        fit, arguments.table, features, arguments.level, **reading.options(arguments)
    )
    names = prefix_clashes(_RESULTS, features, "feature_")
    for feature, name in zip(features, names, strict=True):
        if name != feature:
            warnings.warn(f"the feature {feature!r} is printed as {name!r}", stacklevel=1)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(with_apostrophe, [*names, *_RESULTS]))
    writer.writerows(map(_cell, row) for row in zip(*columns, strict=True))


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return with_apostrophe(value)
    return "" if math.isnan(value) else str(value).removesuffix(".0")


def _level(text: str) -> float:
    try:
        if 0 < (level := float(text)) < 1:
            return level
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number between 0 and 1, such as 0.95: {text!r}")
