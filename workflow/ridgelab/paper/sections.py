"""Read a user's own section of the paper, and find the files that its Typst code names."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from ridgelab.user_table.text import open_text

_READERS = "image|csv|json|yaml|toml|xml|cbor|read|bibliography|path"
# Comments and raw text come first, so that a name inside one is passed over.
_FILE_NAME = re.compile(
    rf"""(?P<ticks>`+).*?(?P=ticks) | /\*.*?\*/ | (?<!:)//[^\n]* | \\.
    | (?<![\w.-]) (?: rows\(\s*"(?P<study>[^"]+)"\s*,\s*"(?P<table>[^"]+)"\s*[,)]
                    | plot\(\s*"(?P<figure>[^"]+)"\s*[,)]
                    | (?:{_READERS})\(\s*"(?P<file>[^"]+)"\s*[,)]
                    | (?:import|include)\s+"(?P<source>[^"]+\.typ)" )""",
    re.VERBOSE | re.DOTALL,
)


def read(file: Path) -> str:
    """Read a section in any usual encoding, and with any line ending."""
    try:
        return open_text(file).read().removeprefix("\ufeff")
    except ValueError:
        raise ValueError(f"{file} is not text: save it as UTF-8") from None


def files_named_in(text: str) -> Iterator[tuple[int, str]]:
    """Give the line number and the path of each file that `text` names in quotes."""
    for found in _FILE_NAME.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        if found["table"]:
            yield line, f"/results/{found['study']}/{found['table']}.csv"
        elif found["figure"]:
            yield line, f"/figures/{found['figure']}.pdf"
        elif path := found["file"] or found["source"]:
            yield line, path


def place_of(path: str, naming_place: str) -> str:
    """Resolve a `path` that the file at `naming_place` names. Both places are in Typst's folder."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(naming_place), path)).lstrip("/")
