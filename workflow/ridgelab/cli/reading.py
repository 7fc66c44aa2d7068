"""The options with which `fit` and `predict` read a table."""

import argparse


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
