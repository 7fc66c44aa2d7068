"""Name a function without importing it, and fingerprint the source that it runs."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any

_LIBRARY_ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Code:
    """A function: `studies.icl.summary:summarise` in ridgelab, or a user's `path/file.py:name`."""

    reference: str

    def load(self) -> Callable[..., Any]:
        place, name = self.reference.rsplit(":", 1)
        module = _run_file(place) if place.endswith(".py") else import_module(f"ridgelab.{place}")
        if not callable(function := getattr(module, name, None)):
            raise ValueError(f"{place} defines no function named {name!r}")
        return function

    def fingerprint(self) -> list[str]:
        """The name, and hashes of its file and of the local files that it imports, at any depth."""
        place, name = self.reference.rsplit(":", 1)
        if place.endswith(".py"):
            folder: Path | None = Path(place).parent
            pending = [Path(place)]
        else:
            folder, pending = None, list(_files_of(f"ridgelab.{place}", None))
        seen = set()
        while pending:
            if (file := pending.pop()) not in seen:
                seen.add(file)
                pending += [path for module in _imports(file) for path in _files_of(module, folder)]
        # Git may check text out with either line ending.
        texts = (file.read_bytes().replace(b"\r\n", b"\n") for file in seen)
        return [name, *sorted(hashlib.sha256(text).hexdigest() for text in texts)]


@cache
def _imports(file: Path) -> list[str]:
    modules = []
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = f"{file.parent.name}." if node.level else ""
            module = (package + (node.module or "")).rstrip(".")
            modules += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return modules


def _files_of(module: str, user_folder: Path | None) -> Iterator[Path]:
    root = _LIBRARY_ROOT if module.split(".")[0] == "ridgelab" else user_folder
    if root is not None:
        stem = root.joinpath(*module.split("."))
        yield from filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"])


@cache
def _run_file(place: str) -> Any:
    """Import a user's file, with its folder importable as it would be for a script."""
    sys.path.insert(0, str(Path(place).parent))
    spec = util.spec_from_file_location(f"ridgelab_user_{Path(place).stem}", place)
    assert spec
    assert spec.loader
    sys.modules[spec.name] = module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
