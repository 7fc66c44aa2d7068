"""Refer to a function or a user's file without opening it, and find the code that a function runs.

The workflow plans its jobs with these references, so that planning imports no study's code.
"""

import ast
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, NamedTuple

from ridgelab import _HOMES, _RESULT_CLASSES

PACKAGE = Path(__file__).parent
_OUTLINES = Path(".snakemake/ridgelab/outlines")
_THIS_FILE = Path(__file__).read_bytes()  # an edit here makes the remembered outlines obsolete

# Users' files


class UserFileError(ValueError):
    """A user's file is missing or does not parse. That stops only the study that reads the file."""


@dataclass(frozen=True)
class UserInput:
    """A user's file or folder, which is not looked for until a job needs it."""

    name: str
    folders: tuple[Path, ...]  # to look in, in order
    config_key: str  # where the config names it, for the error message

    def locate(self, will_be_made: Callable[[Path], object] = lambda path: False) -> Path:
        # The transformer study leaves replicate 0 out of its checkpoints' names.
        names = [self.name, re.sub(r"_replicate0\.pt$", ".pt", self.name)]
        try:
            return locate(names, self.folders, will_be_made)
        except UserFileError as error:
            raise UserFileError(f"{self.config_key}: {error}") from None


def locate(
    names: Sequence[str],
    folders: Sequence[Path],
    will_be_made: Callable[[Path], object] = lambda path: False,
) -> Path:
    """Find the first of `names` that is in one of `folders`, or that a rule will make there."""
    joined = (folder / Path(name).expanduser() for name in names for folder in folders)
    candidates = {Path(os.path.normpath(path)): path.resolve() for path in joined}
    for path, resolved in candidates.items():
        if will_be_made(path):  # perhaps as a link, which must not be followed yet
            return path
        if resolved.exists() or will_be_made(resolved):
            return resolved
    raise UserFileError(f"no such file: {' or '.join(map(str, candidates))}")


# Functions


@dataclass(frozen=True)
class Code:
    """A function: `studies.icl.summary:summarise` in ridgelab, or a user's `path/file.py:name`."""

    reference: str

    @property
    def place(self) -> str:
        """The module in ridgelab, or the path of the user's file."""
        return self.reference.rsplit(":", 1)[0]

    @property
    def name(self) -> str:
        return self.reference.rsplit(":", 1)[1]

    def load(self) -> Callable[..., Any]:
        place = self.place
        module = _run_file(place) if place.endswith(".py") else import_module(f"ridgelab.{place}")
        if not callable(function := getattr(module, self.name, None)):
            raise ValueError(f"{place} defines no function named {self.name!r}")
        return function

    def sources(self) -> set[Path]:
        """Find the function's file, and every file that it imports from ridgelab or its own folder.

        This reads `import` statements, at any depth and also inside functions. It runs no code.
        """
        if self.place.endswith(".py"):
            first, folder = Path(self.place), Path(self.place).parent
        else:
            first, folder = PACKAGE.joinpath(*self.place.split(".")).with_suffix(".py"), None
        pending, seen = [first], set()
        while pending:
            if (file := pending.pop()) not in seen:
                seen.add(file)
                pending += _imported_by(file, None if PACKAGE in file.parents else folder)
        return seen


def refuse_namesakes(functions: Iterable[Code]) -> None:
    """Refuse functions of one job whose `import` statements name two modules alike.

    An import inside the first function would get the second one's module.
    """
    owners: dict[Path, Path] = {}
    for function in functions:
        own = Path(function.place)
        for file in sorted(function.sources() - {own}):
            if own.parent in file.parents and PACKAGE not in file.parents:
                name = Path(file.relative_to(own.parent).parts[0])
                if (folder := owners.setdefault(name, own.parent)) != own.parent:
                    raise ValueError(
                        f"{folder / name} and {own.parent / name} would be imported under one "
                        "name: rename one of them"
                    )


@cache
def _run_file(place: str) -> ModuleType:
    """Import a user's file, with its folder importable as it would be for a script."""
    _forget_namesakes(Path(place).parent)
    sys.path.insert(0, str(Path(place).parent))
    spec = util.spec_from_file_location(f"ridgelab_user_{Path(place).stem}", place)
    assert spec
    assert spec.loader
    sys.modules[spec.name] = module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _forget_namesakes(folder: Path) -> None:
    """Unload each module beside an earlier user's file, if `folder` has a module of that name."""
    earlier = [each for name, each in sys.modules.items() if name.startswith("ridgelab_user_")]
    others = {Path(str(module.__file__)).parent for module in earlier} - {folder}
    shared = {each.name for each in iter_modules(map(str, others))}
    shared &= {each.name for each in iter_modules([str(folder)])}
    for name in [name for name in sys.modules if name.partition(".")[0] in shared - {"ridgelab"}]:
        del sys.modules[name]


def _imported_by(file: Path, user_folder: Path | None) -> list[Path]:
    """List the files, in ridgelab or below `user_folder`, that `file`'s import statements run."""
    stems: set[tuple[Path, str]] = set()
    for level, module in outline_of(file).imports:
        parts = [part for part in module.split(".") if part]
        if level:
            root = file.parents[level - 1]
        elif parts[0] == "ridgelab":
            root, parts = PACKAGE, parts[1:]
        elif user_folder:
            root = user_folder
        else:
            continue
        stems.update((root, "/".join(parts[:depth])) for depth in range(1, len(parts) + 1))
    candidates = (root / f"{stem}{end}" for root, stem in stems for end in (".py", "/__init__.py"))
    return [path for path in candidates if path.is_file()]


# Source files


class Outline(NamedTuple):
    """What a cache key needs to know about one source file."""

    hash: str  # of its code, without comments, docstrings or layout
    imports: list[tuple[int, str]]  # for each: the number of leading dots, and the dotted name


def syntax_tree(file: Path) -> ast.Module:
    with _naming_syntax_errors(file):
        return ast.parse(file.read_bytes())


def outline_of(file: Path) -> Outline:
    """Outline a file as it is now."""
    with _naming_syntax_errors(file):
        if PACKAGE in file.parents:
            return _remembered_outline(file.read_bytes())
        return _outline(file.read_bytes(), is_users=True)


@contextmanager
def _naming_syntax_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise ValueError(f"{file}, line {error.lineno}: {error.msg}") from None


@cache
def _remembered_outline(source: bytes) -> Outline:
    """Outline a file of ridgelab's only once, since parsing them all would slow every job."""
    record = _OUTLINES / hashlib.sha256(_THIS_FILE + source).hexdigest()
    with suppress(OSError, ValueError):
        return Outline(*json.loads(record.read_bytes()))
    outline = _outline(source, is_users=False)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(outline))
    return outline


@cache
def _outline(source: bytes, is_users: bool) -> Outline:
    tree = ast.parse(source)
    imports: list[tuple[int, str]] = []
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
            names.update(_HOMES if node.names[0].name == "*" else [a.name for a in node.names])
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
    if is_users and any(module.split(".")[0] == "ridgelab" for _, module in imports):
        # A public name, such as `ridgelab.solve`, imports its module when it is first used.
        homes = _HOMES | _RESULT_CLASSES
        imports += [(0, f"ridgelab.{homes[name]}") for name in names & set(homes)]
    code = json.dumps(_as_plain_values(tree), sort_keys=True)
    return Outline(hashlib.sha256(code.encode()).hexdigest(), imports)


def _as_plain_values(node: object) -> object:
    """Copy a syntax tree without its docstrings. Unlike `ast.dump`, every Python version agrees."""
    if isinstance(node, list):
        return [_as_plain_values(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.JoinedStr):  # some versions leave empty pieces in an f-string
        return [_as_plain_values(part) for part in node.values if getattr(part, "value", 0) != ""]
    if isinstance(node, ast.AST):
        given = ((name, value) for name, value in ast.iter_fields(node) if value is not None)
        fields = {name: _as_plain_values(value) for name, value in given}
        return [type(node).__name__, {name: value for name, value in fields.items() if value != []}]
    return ascii(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
