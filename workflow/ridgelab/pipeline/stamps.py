"""Write and check stamps. A stamp is a file of checksums, in the format of `sha256sum`.

Each experiment's result has a stamp beside it, which reveals damage. Tables and figures have fixed
names, so their stamp is named by their cache key (see `keys.py`), which shows what made them.

A stamp's comments, which `sha256sum` skips, list the job's dependencies (see `dependencies.py`).
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from ridgelab import files
from ridgelab.pipeline import hashes
from ridgelab.pipeline.dependencies import Dependency

_COMMENT = re.compile(r"# (file|code|package) (\w+) (.+)")


def of_result(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def write(stamp: Path, paths: Iterable[Path], dependencies: Iterable[Dependency] = ()) -> None:
    comments = [f"# {' '.join(each)}" for each in sorted(dependencies)]
    lines = [*_checksums(stamp, paths, hashes.of_bytes_on_disk), *comments]
    files.write(stamp, os.fsencode("".join(f"{line}\n" for line in lines)))


def matches(
    stamp: Path, paths: Iterable[Path], hash_of: Callable[[Path], str] = hashes.of_file
) -> bool:
    """Tell whether the stamp exists, and lists exactly these files with their present content."""
    try:
        listed = [line for line in _lines(stamp) if not _COMMENT.fullmatch(line)]
        return listed == _checksums(stamp, paths, hash_of)
    except FileNotFoundError:
        return False


def matches_tables(stamp: Path, tables: Iterable[Path]) -> bool:
    """Check a committed stamp, ignoring the line endings that git's `core.autocrlf` changes."""
    return matches(stamp, tables, lambda path: hashlib.sha256(_with_unix_lines(path)).hexdigest())


def dependencies_in(stamp: Path) -> list[Dependency]:
    comments = map(_COMMENT.fullmatch, _lines(stamp))
    return [Dependency(*comment.groups()) for comment in comments if comment]


def changed_dependencies(stamp: Path) -> list[Dependency]:
    return [each for each in dependencies_in(stamp) if each.has_changed]


def _with_unix_lines(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _lines(stamp: Path) -> list[str]:
    return [os.fsdecode(line) for line in stamp.read_bytes().splitlines()]


def _checksums(stamp: Path, paths: Iterable[Path], hash_of: Callable[[Path], str]) -> list[str]:
    names = {os.path.relpath(path, stamp.parent): path for path in paths}
    return [f"{hash_of(names[name])}  {name}" for name in sorted(names)]
