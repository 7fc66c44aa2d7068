"""Hashes of values, of files and of code."""

import ast
import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ridgelab.sources import PACKAGE, Code, syntax_tree

_REMEMBERED = Path(".snakemake/ridgelab/hashes")
_WORTH_REMEMBERING = 2**18  # bytes
_CLOCK_TICK = 1  # second: some file systems give all the writes within one the same time
_LITTER = re.compile(r"\.|__pycache__$")  # what Python, editors and Finder leave in a folder


def of_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def of_bytes_on_disk(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def of_file(path: Path) -> str:
    """A large file is read once. Later runs and jobs reuse its hash until the file is touched."""
    state, status = _state(path), path.stat()
    if status.st_size < _WORTH_REMEMBERING:
        return of_bytes_on_disk(path)
    record = _REMEMBERED / of_value(str(path.resolve()))
    with suppress(OSError, ValueError):
        known_state, known_hash = json.loads(record.read_bytes())
        if known_state == state:
            return str(known_hash)
    settled = time.time() - status.st_ctime > _CLOCK_TICK
    found = of_bytes_on_disk(path)
    if settled:
        _remember(record, [state, found])
    return found


def of_input(path: Path) -> str:
    """Of a file, or of the names and contents of the files in a folder."""
    return of_value({name: of_file(file) for name, file in _files_at(path).items()})


def state_of_input(path: Path) -> dict[str, list[int]]:
    """Changes whenever a file at `path` is written or replaced, even if it is then put back."""
    return {name: _state(file) for name, file in _files_at(path).items()}


def of_code(code: Code) -> str:
    """Of all that the function runs, less comments, docstrings and layout.

    To parse it all again would slow every job, so for ridgelab's own functions the hash is
    remembered until any byte of the package changes.
    """
    if code.reference.rsplit(":", 1)[0].endswith(".py"):
        return _of_sources(code)
    package = _of_package()
    record = _REMEMBERED / of_value([code.reference, package])
    with suppress(OSError, ValueError):
        return str(json.loads(record.read_bytes()))
    found = _of_sources(code)
    if _of_package() == package:
        _remember(record, found)
    return found


def _of_package() -> str:
    files = sorted(PACKAGE.rglob("[!.]*.py"))  # an editor's hidden lock may be a broken link
    return of_value({str(file): of_bytes_on_disk(file) for file in files})


def _remember(record: Path, value: Any) -> None:
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(value))


def _of_sources(code: Code) -> str:
    """`files.py` counts too, since it reads the inputs. No number depends on `progress.py`."""
    sources = (code.sources() | {PACKAGE / "pipeline/files.py"}) - {PACKAGE / "progress.py"}
    modules = sorted((file.name, _of_module(syntax_tree(file))) for file in sources)
    return of_value([code.reference.rsplit(":", 1)[1], modules])


@cache
def _of_module(tree: ast.Module) -> str:
    return of_value(_meaning(tree))


def _meaning(node: Any) -> Any:
    """A syntax tree as plain values. Unlike `ast.dump`, it is the same in every Python version."""
    if isinstance(node, list):
        return [_meaning(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.JoinedStr):  # some versions leave empty pieces in an f-string
        return [_meaning(part) for part in node.values if getattr(part, "value", None) != ""]
    if isinstance(node, ast.AST):
        fields = {
            name: _meaning(value) for name, value in ast.iter_fields(node) if value is not None
        }
        return [type(node).__name__, {name: value for name, value in fields.items() if value != []}]
    return ascii(node)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _state(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _files_at(path: Path) -> dict[str, Path]:
    files = _files_below(path) if path.is_dir() else [path]
    return {file.relative_to(path).as_posix(): file for file in files}


def _files_below(folder: Path, *above: Path) -> Iterator[Path]:
    """Follows links, but not one that leads back to a folder above."""
    if folder.resolve() not in above:
        for path in folder.iterdir():
            if _LITTER.match(path.name):
                continue
            if path.is_dir():
                yield from _files_below(path, folder.resolve(), *above)
            elif path.is_file():
                yield path
