"""Users' own sections: their text, and the files that it names."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from ridgelab.user_table.text import open_text

_READERS = "image|csv|json|yaml|toml|xml|cbor|read|bibliography|path"
# Comments and raw text come first, so that a name inside one is passed over.
_MENTION = re.compile(
    rf"""(?P<ticks>`+).*?(?P=ticks) | /\*.*?\*/ | (?<!:)//[^\n]* | \\.
    | (?<![\w.-]) (?: rows\(\s*"(?P<study>[^"]+)"\s*,\s*"(?P<table>[^"]+)"\s*[,)]
                    | plot\(\s*"(?P<figure>[^"]+)"\s*[,)]
                    | (?:{_READERS})\(\s*"(?P<file>[^"]+)"\s*[,)]
                    | (?:import|include)\s+"(?P<source>[^"]+\.typ)" )""",
    re.VERBOSE | re.DOTALL,
)


def read(file: Path) -> str:
    """As editors save it: in any usual encoding, and with any line ending."""
    try:
        return open_text(file).read().removeprefix("\ufeff")
    except ValueError:
        raise ValueError(f"{file} is not text: save it as UTF-8") from None


def mentions(text: str) -> Iterator[tuple[int, str]]:
    """The line and the path of each file that `text` names in quotes, as Typst would find it."""
    for found in _MENTION.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        if found["table"]:
            yield line, f"/results/{found['study']}/{found['table']}.csv"
        elif found["figure"]:
            yield line, f"/figures/{found['figure']}.pdf"
        elif path := found["file"] or found["source"]:
            yield line, path


def place_of(path: str, naming_place: str) -> str:
    """Where `path` lies below Typst's root, when the file at `naming_place` names it."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(naming_place), path)).lstrip("/")
