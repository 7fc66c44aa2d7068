"""Name a function without importing it, and fingerprint the source that it runs."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
# Jobs import these, but no number depends on them.
_PLUMBING = {_PACKAGE / name for name in ("files.py", "progress.py", "sources.py")}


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

    def sources(self) -> set[Path]:
        """Its file, and those in ridgelab or beside it that it imports, at any depth."""
        place = self.reference.rsplit(":", 1)[0]
        if place.endswith(".py"):
            first, folder = Path(place), Path(place).parent
        else:
            first, folder = _PACKAGE.joinpath(*place.split(".")).with_suffix(".py"), None
        pending, seen = [first], set()
        while pending:
            if (file := pending.pop()) not in seen and file not in _PLUMBING:
                seen.add(file)
                pending += _imported_by(file, None if _PACKAGE in file.parents else folder)
        return seen

    def fingerprint(self) -> list[str]:
        # Git may check text out with either line ending.
        texts = (file.read_bytes().replace(b"\r\n", b"\n") for file in self.sources())
        hashes = sorted(hashlib.sha256(text).hexdigest() for text in texts)
        return [self.reference.rsplit(":", 1)[1], *hashes]


def refuse_namesakes(functions: Iterable[Code]) -> None:
    """One process holds one module of a name: a second would get the first one's code."""
    owners: dict[Path, Path] = {}
    for function in functions:
        own = Path(function.reference.rsplit(":", 1)[0])
        for file in sorted(function.sources() - {own}):
            if own.parent in file.parents and _PACKAGE not in file.parents:
                name = Path(file.relative_to(own.parent).parts[0])
                if (folder := owners.setdefault(name, own.parent)) != own.parent:
                    raise ValueError(
                        f"{folder / name} and {own.parent / name} would be imported under one "
                        "name: rename one of them"
                    )


@cache
def _imported_by(file: Path, user_folder: Path | None) -> list[Path]:
    """The files, in ridgelab or below `user_folder`, that `file`'s import statements run."""
    found: list[Path] = []
    for level, module in _imports(file):
        parts = [part for part in module.split(".") if part]
        if level:
            root = file.parents[level - 1]
        elif parts[0] == "ridgelab":
            root, parts = _PACKAGE, parts[1:]
        elif user_folder:
            root = user_folder
        else:
            continue
        for depth in range(1, len(parts) + 1):
            stem = root.joinpath(*parts[:depth])
            found += filter(Path.is_file, [stem.with_suffix(".py"), stem / "__init__.py"])
    return found


def _imports(file: Path) -> Iterator[tuple[int, str]]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise ValueError(f"{file}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)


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
