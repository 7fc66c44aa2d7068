"""Compute a job's cache key, and carry its arguments through the command line as JSON.

Snakemake misses an edit to an imported module and, in a fresh clone, an edit to the config.
So each job has a cache key: a hash of its code, its arguments and the user's files among them.

In the JSON, four tags stand for what is not a plain value:

    {"$result": PATH}          the content of an experiment's result
    {"$read": PATH}            the content of a table or a figure
    {"$function": NAME@HASH}   a function
    {"$file": PATH@HASH}       the path of a user's file or folder

The job checks each HASH, so that a file edited during the run cannot give a result the wrong key.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ridgelab import files
from ridgelab.pipeline import hashes, stamps
from ridgelab.sources import Code, UserInput
from ridgelab.studies.calls import Call

Source = Code | Path | UserInput


class Keys:
    """The cache keys of one run. Each file is hashed when it is first needed, and never again."""

    def __init__(self) -> None:
        self._keys: dict[Call, str] = {}
        self._with_hash: dict[Source, str] = {}

    def of(self, call: Call) -> str:
        """Give a call's key. It leaves out the device and all paths, so every machine agrees."""
        if call not in self._keys:
            functions = [Code(name) for name in (call.function, call.wrapper) if name]
            content = _as_json([*functions, call.arguments], self._content_of)
            self._keys[call] = hashes.of_value(content)
        return self._keys[call]

    def folder(self, call: Call) -> str:
        """Give the {key} wildcard. A GPU rounds differently, so its results are kept apart."""
        return self.of(call) + ("-cuda" if call.device == "cuda" else "")

    def with_hash(self, source: Source) -> str:
        """Write a function as `NAME@HASH`, or a file as `PATH@HASH`."""
        if source not in self._with_hash:
            if isinstance(source, Code):
                self._with_hash[source] = f"{source.reference}@{hashes.of_code(source)}"
            elif isinstance(source, Path):
                self._with_hash[source] = f"{source}@{hashes.of_input(source)}"
            else:
                self._with_hash[source] = self.with_hash(source.locate())
        return self._with_hash[source]

    def hash_of(self, source: Source) -> str:
        return self.with_hash(source).rpartition("@")[2]

    def encode(self, call: Call, inputs: Mapping[str, str | list[str]]) -> str:
        """Write a call's arguments, and the named `inputs` of its rule, as JSON for `Decoder`."""
        arguments = {
            name: _as_json(value, lambda source: {_tag(source): self.with_hash(source)})
            for name, value in call.arguments.items()
            if name not in inputs
        }
        for name, paths in inputs.items():
            tag = "$result" if name in call.arguments else "$read"
            arguments[name] = {tag: paths} if isinstance(paths, str) else [{tag: p} for p in paths]
        return json.dumps(arguments, ensure_ascii=False)

    def _content_of(self, value: Source | Call) -> dict[str, str]:
        if isinstance(value, Call):
            return {"$result": self.of(value)}
        return {_tag(value): self.hash_of(value)}


def _tag(source: Source) -> str:
    return "$function" if isinstance(source, Code) else "$file"


def _as_json(value: object, convert: Callable[[Any], object]) -> object:
    """Copy nested lists and mappings, applying `convert` to whatever JSON cannot hold."""
    if isinstance(value, Mapping):
        return {_escape(key): _as_json(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, convert) for item in value]
    return value if isinstance(value, str | int | float | None) else convert(value)


def _escape(key: object) -> str:
    """Turn a mapping's key into text. A leading $ is doubled, so that it is not read as a tag."""
    text = json.dumps(key) if isinstance(key, int | float | None) else str(key)
    return "$" + text if text.startswith("$") else text


class Decoder:
    """Reads a job's arguments, and checks that its code and files are those that its key covers."""

    def __init__(self) -> None:
        self.tables_and_figures: list[Path] = []  # that were read
        self._code_hashes: dict[Code, str] = {}
        self._file_states: dict[Path, dict[str, list[int]]] = {}

    def arguments(self, text: str) -> dict[str, object]:
        return dict(json.loads(text, object_hook=self._decode))

    def function(self, name_and_hash: str) -> Callable[..., object]:
        reference, _, expected = name_and_hash.rpartition("@")
        code = Code(reference)
        function = code.load()
        if code not in self._code_hashes:
            _require_same(f"the code of {reference}", hashes.of_code(code), expected)
            self._code_hashes[code] = expected
        return function

    def refuse_changes(self) -> None:
        """Raise if any code or file has changed since it was read. Call this before storing."""
        for code, expected in self._code_hashes.items():
            _require_same(f"the code of {code.reference}", hashes.of_code(code), expected)
        for path, state in self._file_states.items():
            _require_same(path, hashes.state_of_input(path), state)

    def _decode(self, mapping: dict[str, Any]) -> object:
        match mapping:
            case {"$function": name_and_hash}:
                return self.function(name_and_hash)
            case {"$file": path_and_hash}:
                return self._file(path_and_hash)
            case {"$result": path}:
                return _read_result(Path(path))
            case {"$read": path}:
                self.tables_and_figures.append(Path(path))
                return files.read(Path(path))
        return {key.removeprefix("$"): value for key, value in mapping.items()}

    def _file(self, path_and_hash: str) -> Path:
        name, _, expected = path_and_hash.rpartition("@")
        if (path := Path(name)) not in self._file_states:
            self._file_states[path] = hashes.state_of_input(path)
            _require_same(path, hashes.of_input(path), expected)
        return path


def _read_result(path: Path) -> object:
    if not path.exists():
        raise ValueError(f"{path} is missing: make it first")
    # A remembered hash will not do, since a failing disk changes a file and leaves its times alone.
    if not stamps.matches(stamps.of_result(path), [path], hashes.of_bytes_on_disk):
        raise ValueError(f"{path} is damaged: delete it, and run snakemake again")
    return files.read(path)


def _require_same(name: object, found: object, expected: object) -> None:
    if found != expected:
        raise ValueError(f"{name} changed after the run began: run snakemake again")
