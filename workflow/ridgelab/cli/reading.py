"""The options with which `fit` and `predict` read a table."""

import argparse
from typing import Any


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    add(
        "--decimal",
        choices=[".", ","],
        metavar=".|,",
        help="the file's decimal mark, where a number such as 1,234 leaves it open",
    )
    add(
        "--missing",
        nargs="+",
        action="extend",
        default=[],
        metavar="MARK",
        help="further marks of a missing value, such as -999",
    )
    add(
        "--no-header",
        dest="header",
        action="store_false",
        help="the file has no header: its columns are named 1, 2, ...",
    )
    add("--encoding", metavar="NAME", help="the file's encoding, such as gbk or cp1251")
    add(
        "--date-format",
        metavar="FORMAT",
        help="the form of the dates among the features, such as %%Y%%m%%d or %%d/%%m/%%Y",
    )


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Pick out those options, as keywords for the reader."""
    names = ("decimal", "missing", "header", "encoding", "date_format")
    return {name: getattr(arguments, name) for name in names}
