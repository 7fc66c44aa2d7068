"""A stamp lists the hashes of the files that a step made, in the format of `sha256sum`.

An experiment's result has one beside it, by which damage is found. Files with fixed names have
one that is named by their key, which also says what config and code they came from.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ridgelab.pipeline import files, hashes


def of_result(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def write(stamp: Path, paths: Iterable[Path]) -> None:
    files.write(stamp, _listing(stamp, paths, hashes.of_bytes_on_disk))


def holds(
    stamp: Path, paths: Iterable[Path], hash_of: Callable[[Path], str] = hashes.of_file
) -> bool:
    """Whether the stamp and the files exist, and the files are the ones that it lists."""
    try:
        return stamp.read_bytes() == _listing(stamp, paths, hash_of)
    except FileNotFoundError:
        return False


def _listing(stamp: Path, paths: Iterable[Path], hash_of: Callable[[Path], str]) -> bytes:
    names = {os.path.relpath(path, stamp.parent): path for path in paths}
    return "".join(f"{hash_of(names[name])}  {name}\n" for name in sorted(names)).encode()
