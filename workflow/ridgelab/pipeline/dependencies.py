"""Record what a job used that its cache key (see `keys.py`) cannot cover.

A key is computed before any job runs, so it misses two things: a module of the user's that no
`import` statement leads to, as when a pickle names it, and the content of a file that a rule has
yet to make. A job writes these dependencies, with their hashes, into its result's stamp. The result
is stale once any of them has changed.

A dependency's path is relative, so that a copy of the working folder watches its own files:

    kind      what it is                                    its path starts from
    file      a file or folder that a rule makes            the working folder
    code      a module that the user's own code located     the working folder
    package   a module that Python itself can find, as      wherever Python finds the package now
              after `pip install -e` or on PYTHONPATH
"""

import os
import re
import subprocess
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import NamedTuple

from ridgelab.pipeline import hashes
from ridgelab.sources import PACKAGE, outline_of

# Paths are compared as text, since a job asks about each of the thousands of modules that it loads.
_STANDARD_LIBRARY, _RIDGELAB = f"{Path(os.__file__).parent}/", f"{PACKAGE}/"
_INSTALLED = re.compile("/(site|dist)-packages/")
_PRINT_LOCATION = """import importlib.util, sys
spec = importlib.util.find_spec(sys.argv[1])
print(list(spec.submodule_search_locations or [spec.origin])[0])"""


class Dependency(NamedTuple):
    """A user's file, and the hash that it had when a job used it."""

    kind: str
    hash: str
    path: str

    @property
    def is_missing(self) -> bool:
        return self._file() is None

    @property
    def has_changed(self) -> bool:
        if not (file := self._file()):
            return True
        return self.hash != (hashes.of_input if self.kind == "file" else _hash_of_code)(file)

    def _file(self) -> Path | None:
        file: Path | None = Path(self.path)
        if self.kind == "package":
            package, *inside = Path(self.path).parts
            file = (location := _location_of(package)) and location.joinpath(*inside)
        return file if file and file.exists() else None


class Imports:
    """The user's modules that a job has imported."""

    def __init__(self) -> None:
        self._working_folder = Path.cwd()  # which a user's code may leave for a while
        self._found: dict[Path, tuple[str, str]] = {}  # each file's top-level package, and its hash

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note each import in this block, and see that it runs the code that is now on disk.

        Python reuses a compiled `.pyc` file if the source has the same size and modification time,
        even if its content differs. Here a checksum stands in for that time, for the user's modules
        and for those of a checkout of ridgelab.
        """
        usual_stats = SourceFileLoader.path_stats

        def path_stats(loader: SourceFileLoader, path: str) -> object:
            if path.startswith(_STANDARD_LIBRARY) or _INSTALLED.search(path):
                return usual_stats(loader, path)
            if is_users_code(file := Path(path).absolute()):
                self._found.setdefault(file, (loader.name.partition(".")[0], _hash_of_code(file)))
            source = file.read_bytes()
            return {"mtime": zlib.crc32(source), "size": len(source)}

        SourceFileLoader.path_stats = path_stats  # type: ignore[assignment, method-assign]
        try:
            yield
        finally:
            SourceFileLoader.path_stats = usual_stats  # type: ignore[method-assign]

    def dependencies(self, apart_from: Collection[Path]) -> Iterator[Dependency]:
        """Describe each module. One that is gone again was a temporary file, and is left out."""
        for file, (package, found) in list(self._found.items()):
            if file in apart_from or not file.exists():
                continue
            if (location := _location_of(package)) and file.is_relative_to(location):
                yield Dependency("package", found, str(package / file.relative_to(location)))
            else:
                yield Dependency("code", found, os.path.relpath(file, self._working_folder))


def is_users_code(file: Path) -> bool:
    """Tell whether a source file is not part of Python, ridgelab or an installed package."""
    path = str(file)
    return not (path.startswith((_STANDARD_LIBRARY, _RIDGELAB)) or _INSTALLED.search(path))


def _hash_of_code(file: Path) -> str:
    return outline_of(file).hash[:12]


@cache
def _location_of(package: str) -> Path | None:
    """Ask a new Python where it finds a package, since Snakemake and users alter `sys.path`."""
    command = [sys.executable, "-P", "-c", _PRINT_LOCATION, package]
    answer = subprocess.run(command, capture_output=True, text=True)
    return None if answer.returncode else Path(answer.stdout.splitlines()[-1])
