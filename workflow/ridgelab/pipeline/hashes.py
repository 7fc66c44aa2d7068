"""Hash what a job's cache key (see `keys.py`) covers: plain values, code and files."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ridgelab.sources import PACKAGE, Code, outline_of

_REMEMBERED = Path(".snakemake/ridgelab/hashes")
_WORTH_REMEMBERING = 2**18  # bytes
_CLOCK_TICK = 1  # second; some file systems give the same time to all the writes within one
_IGNORED_NAMES = re.compile(r"\.|__pycache__$")  # what Python, editors and Finder leave behind
_IN_EVERY_KEY = "files.py"  # this module reads every job's inputs
_IN_NO_KEY = ("progress.py", "studies/__init__.py")  # no result depends on these


def of_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def of_code(code: Code) -> str:
    """Hash a function's module and all that it imports, without comments, docstrings or layout."""
    sources = (code.sources() | {PACKAGE / _IN_EVERY_KEY}) - {PACKAGE / name for name in _IN_NO_KEY}
    return of_value([code.name, sorted((file.name, outline_of(file).hash) for file in sources)])


def of_bytes_on_disk(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def of_file(path: Path) -> str:
    """Hash a file's bytes. The hash of a large file is remembered until the file is written."""
    state, status = _state(path), path.stat()
    if status.st_size < _WORTH_REMEMBERING:
        return of_bytes_on_disk(path)
    record = _REMEMBERED / of_value(str(path.resolve()))
    with suppress(OSError, ValueError):
        known_state, known_hash = json.loads(record.read_bytes())
        if known_state == state:
            return str(known_hash)
    next_write_would_show = time.time() - status.st_ctime > _CLOCK_TICK
    found = of_bytes_on_disk(path)
    if next_write_would_show:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps([state, found]))
    return found


def of_input(path: Path) -> str:
    """Hash a user's file, or the names and contents of the files in a user's folder."""
    return of_value({name: of_file(file) for name, file in _files_at(path).items()})


def state_of_input(path: Path) -> dict[str, list[int]]:
    """Give a value that changes whenever a file at `path` is written, even if it is put back."""
    return {name: _state(file) for name, file in _files_at(path).items()}


def _state(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _files_at(path: Path) -> dict[str, Path]:
    files = _files_below(path) if path.is_dir() else [path]
    return {file.relative_to(path).as_posix(): file for file in files}


def _files_below(folder: Path, *above: Path) -> Iterator[Path]:
    """List a folder's files at any depth. Follow links, except back to a folder in `above`."""
    if folder.resolve() not in above:
        for path in folder.iterdir():
            if _IGNORED_NAMES.match(path.name):
                continue
            if path.is_dir():
                yield from _files_below(path, folder.resolve(), *above)
            elif path.is_file():
                yield path
