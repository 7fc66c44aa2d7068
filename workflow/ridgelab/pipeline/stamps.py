"""Write and check stamps. A stamp is a file of checksums, in the format of `sha256sum`.

Each experiment's result has a stamp beside it, which reveals damage. Tables and figures have fixed
names, so their stamp is named by their cache key (see `keys.py`), which shows what made them.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ridgelab import files
from ridgelab.pipeline import hashes


def of_result(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def write(stamp: Path, paths: Iterable[Path]) -> None:
    files.write(stamp, _listing(stamp, paths, hashes.of_bytes_on_disk))


def matches(
    stamp: Path, paths: Iterable[Path], hash_of: Callable[[Path], str] = hashes.of_file
) -> bool:
    """Tell whether the stamp exists, and lists exactly these files with their present content."""
    try:
        return _with_unix_lines(stamp) == _listing(stamp, paths, hash_of)
    except FileNotFoundError:
        return False


def matches_tables(stamp: Path, tables: Iterable[Path]) -> bool:
    """Check a committed stamp, ignoring the line endings that git's `core.autocrlf` changes."""
    return matches(stamp, tables, lambda path: hashlib.sha256(_with_unix_lines(path)).hexdigest())


def _with_unix_lines(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _listing(stamp: Path, paths: Iterable[Path], hash_of: Callable[[Path], str]) -> bytes:
    names = {os.path.relpath(path, stamp.parent): path for path in paths}
    return "".join(f"{hash_of(names[name])}  {name}\n" for name in sorted(names)).encode()
