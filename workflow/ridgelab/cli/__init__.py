"""The `ridgelab` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from ridgelab import __version__

_COMMANDS = {
    "fit": "fit a polynomial to a table",
    "init": "set up a folder in which snakemake runs the workflow",
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="ridgelab")
    parser.add_argument("--version", action="version", version=f"ridgelab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    modules = {name: import_module(f"ridgelab.cli.{name}") for name in _COMMANDS}
    for name, summary in _COMMANDS.items():
        modules[name].add_arguments(commands.add_parser(name, help=summary, description=summary))
    arguments = parser.parse_args(argv)
    try:
        modules[arguments.command].run(arguments)
    except (ValueError, OSError) as error:
        sys.exit(f"ridgelab {arguments.command}: error: {error}")
