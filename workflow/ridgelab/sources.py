"""Name a function without importing it, and find the source files that it runs."""

import ast
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import Any

from ridgelab import _HOMES

PACKAGE = Path(__file__).parent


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
            first, folder = PACKAGE.joinpath(*place.split(".")).with_suffix(".py"), None
        pending, seen = [first], set()
        while pending:
            if (file := pending.pop()) not in seen:
                seen.add(file)
                pending += _imported_by(file, None if PACKAGE in file.parents else folder)
        return seen


class UserFileError(ValueError):
    """A user's file is missing or does not parse. That stops only the study that reads the file."""


@dataclass(frozen=True)
class UserInput:
    """A user's file or folder, which is not looked for until a job needs it."""

    name: str
    folders: tuple[Path, ...]  # to look in, in order
    config_key: str  # where the config names it, for the error message

    def locate(self) -> Path:
        try:
            return locate(self.name, self.folders)
        except UserFileError as error:
            raise UserFileError(f"{self.config_key}: {error}") from None


def locate(name: str, folders: Sequence[Path]) -> Path:
    """Find a user's file in the first of `folders` that has it."""
    candidates = dict.fromkeys((folder / Path(name).expanduser()).resolve() for folder in folders)
    for path in candidates:
        if path.exists():
            return path
    raise UserFileError(f"no such file: {' or '.join(map(str, candidates))}")


def syntax_tree(file: Path) -> ast.Module:
    """The same object for as long as the file's content is the same."""
    try:
        return _parse(file.read_bytes())
    except SyntaxError as error:
        raise ValueError(f"{file}, line {error.lineno}: {error.msg}") from None


def refuse_namesakes(functions: Iterable[Code]) -> None:
    """One process holds one module of a name: a second would get the first one's code."""
    owners: dict[Path, Path] = {}
    for function in functions:
        own = Path(function.reference.rsplit(":", 1)[0])
        for file in sorted(function.sources() - {own}):
            if own.parent in file.parents and PACKAGE not in file.parents:
                name = Path(file.relative_to(own.parent).parts[0])
                if (folder := owners.setdefault(name, own.parent)) != own.parent:
                    raise ValueError(
                        f"{folder / name} and {own.parent / name} would be imported under one "
                        "name: rename one of them"
                    )


@cache
def _parse(source: bytes) -> ast.Module:
    return ast.parse(source)


def _imported_by(file: Path, user_folder: Path | None) -> list[Path]:
    """The files, in ridgelab or below `user_folder`, that `file`'s import statements run."""
    stems: set[Path] = set()
    for level, module in _imports(syntax_tree(file), by_user=user_folder is not None):
        parts = [part for part in module.split(".") if part]
        if level:
            root = file.parents[level - 1]
        elif parts[0] == "ridgelab":
            root, parts = PACKAGE, parts[1:]
        elif user_folder:
            root = user_folder
        else:
            continue
        stems.update(root.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1))
    candidates = [
        path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")
    ]
    return [path for path in candidates if path.is_file()]


@cache
def _imports(tree: ast.Module, by_user: bool) -> list[tuple[int, str]]:
    """The number of leading dots, and the dotted name, of everything that is imported."""
    found: list[tuple[int, str]] = []
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
            names.update(_HOMES if node.names[0].name == "*" else [a.name for a in node.names])
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
    if by_user and any(module.split(".")[0] == "ridgelab" for _, module in found):
        # A public name, such as `ridgelab.solve`, is imported when it is first used.
        found += [(0, f"ridgelab.{_HOMES[name]}") for name in names & set(_HOMES)]
    return found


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
