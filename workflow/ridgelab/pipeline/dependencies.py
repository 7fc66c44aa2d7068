"""Record what a job used that its cache key (see `keys.py`) cannot cover.

A key is computed before any job runs, so it misses two things: a module of the user's that no
`import` statement leads to, as when a pickle names it, and the content of a file that a rule has
yet to make. A job writes these dependencies, with their hashes, into its result's stamp. The result
is stale once any of them has changed.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import NamedTuple, Self

from ridgelab.pipeline import hashes
from ridgelab.sources import PACKAGE, outline_of

_STANDARD_LIBRARY = Path(os.__file__).parent
_INSTALLED = {"site-packages", "dist-packages"}


class Dependency(NamedTuple):
    """A user's file, and the hash that it had when a job used it."""

    kind: str  # "code", hashed without its comments and layout, or "file"
    hash: str
    path: str  # from the working folder, so that a copy of the folder watches its own files

    @classmethod
    def on(cls, kind: str, path: Path) -> Self:
        """Describe the file, or folder, as it is now."""
        found = outline_of(path).hash[:12] if kind == "code" else hashes.of_input(path)
        return cls(kind, found, os.path.relpath(path))

    @property
    def has_changed(self) -> bool:
        path = Path(self.path)
        return not path.exists() or self.on(self.kind, path) != self


def is_users_code(file: Path) -> bool:
    """Tell whether a source file is not part of Python, ridgelab or an installed package."""
    libraries = {_STANDARD_LIBRARY, PACKAGE}
    return _INSTALLED.isdisjoint(file.parts) and libraries.isdisjoint(file.parents)


@contextmanager
def watching_imports() -> Iterator[dict[Path, Dependency]]:
    """Yield a dictionary that gains each of the user's modules as it is imported.

    Python reuses a compiled `.pyc` file if the source has the same size and modification time, even
    if its content differs. In this block a checksum stands in for that time, for the user's modules
    and for ridgelab's, so the code that runs is always the code that is on disk.
    """
    imported: dict[Path, Dependency] = {}
    usual_stats = SourceFileLoader.path_stats

    def path_stats(loader: SourceFileLoader, path: str) -> object:
        file = Path(path).absolute()
        if is_users_code(file):
            imported.setdefault(file, Dependency.on("code", file))
        elif PACKAGE not in file.parents or not _INSTALLED.isdisjoint(file.parts):
            return usual_stats(loader, path)
        source = file.read_bytes()
        return {"mtime": zlib.crc32(source), "size": len(source)}

    SourceFileLoader.path_stats = path_stats  # type: ignore[assignment, method-assign]
    try:
        yield imported
    finally:
        SourceFileLoader.path_stats = usual_stats  # type: ignore[method-assign]
