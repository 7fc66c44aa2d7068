"""Compute a job's cache key, and carry its arguments through the command line as JSON.

Snakemake misses an edit to an imported module and, in a fresh clone, an edit to the config.
So each job has a cache key: a hash of its code, its arguments and the user's files among them.

In the JSON, five tags stand for what is not a plain value:

    {"$result": PATH}          the content of an experiment's result; a checkpoint gains its path
    {"$read": PATH}            the content of a table or a figure
    {"$function": NAME@HASH}   a function
    {"$file": PATH@HASH}       the path of a user's file or folder
    {"$yaml": TEXT}            a user's option, which JSON would change

The job checks each HASH, so that a file edited during the run cannot give a result the wrong key.
A file that a rule makes has no HASH yet. The key covers its name, and the stamp its content.
"""

import json
import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ridgelab import files, torch_files
from ridgelab.pipeline import hashes, stamps
from ridgelab.pipeline.dependencies import Dependency, Imports
from ridgelab.sources import Code, UserInput
from ridgelab.studies.calls import Call, Verbatim

Source = Code | Path | UserInput


class Keys:
    """The cache keys of one run. Each file is hashed when it is first needed, and never again.

    `outputs_at(path)` lists the outputs of rules that make up a user's file or folder.
    """

    def __init__(self, outputs_at: Callable[[Path], list[str]] = lambda path: []) -> None:
        self._outputs_at = cache(outputs_at)
        self._keys: dict[Call, str] = {}
        self._with_hash: dict[Source, str] = {}

    def of(self, call: Call) -> str:
        """Give a call's key. It leaves out the device and the working folder, so clones agree."""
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
            elif isinstance(source, UserInput):
                self._with_hash[source] = self.with_hash(self._path_of(source))
            else:
                known = "" if self._outputs_at(source) else hashes.of_input(source)
                self._with_hash[source] = f"{source}@{known}"
        return self._with_hash[source]

    def hash_of(self, source: Source) -> str:
        return self.with_hash(source).rpartition("@")[2]

    def made_inputs(self, call: Call) -> list[str]:
        """List the outputs of rules that the user's files among a call's arguments come from."""
        sources: list[object] = []
        _as_json(call.arguments, sources.append)
        paths = [self._path_of(each) for each in sources if isinstance(each, Path | UserInput)]
        return list(dict.fromkeys(name for path in paths for name in self._outputs_at(path)))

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
        content = {_tag(value): self.hash_of(value)}
        # Equal files of a user's, in two folders, may lead to different code beside them.
        if isinstance(value, Code) and value.place.endswith(".py"):
            content["at"] = os.path.relpath(value.place)
        elif isinstance(value, UserInput) and value.name.startswith(("/", "~")):
            content["at"] = value.name
        elif isinstance(value, UserInput) or (isinstance(value, Path) and self._outputs_at(value)):
            content["at"] = os.path.relpath(self._path_of(value))
        return content

    def _path_of(self, file: Path | UserInput) -> Path:
        return file if isinstance(file, Path) else file.locate(will_be_made=self._outputs_at)


def _tag(source: Source) -> str:
    return "$function" if isinstance(source, Code) else "$file"


def _as_json(value: object, convert: Callable[[Any], object]) -> object:
    """Copy nested lists and mappings, applying `convert` to whatever JSON cannot hold."""
    if isinstance(value, Mapping):
        return {_escape(key): _as_json(item, convert) for key, item in value.items()}
    if isinstance(value, Verbatim):
        import yaml  # not at the top, where every job would wait for it

        return {"$yaml": yaml.safe_dump(value.value, sort_keys=False)}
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
        self.imports = Imports()
        self._dependencies: set[Dependency] = set()  # of the files and results that were read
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

    def dependencies(self) -> set[Dependency]:
        """List all that the job has used, itself or through a result, and that its key misses."""
        users_code = [code for code in self._code_hashes if code.place.endswith(".py")]
        in_key = {file for code in users_code for file in code.sources()}
        return self._dependencies.union(self.imports.dependencies(apart_from=in_key))

    def _decode(self, mapping: dict[str, Any]) -> object:
        match mapping:
            case {"$function": name_and_hash}:
                return self.function(name_and_hash)
            case {"$file": path_and_hash}:
                return self._file(path_and_hash)
            case {"$result": path}:
                return self._result(Path(path))
            case {"$yaml": text}:
                import yaml

                return yaml.safe_load(text)
            case {"$read": path}:
                self.tables_and_figures.append(Path(path))
                return files.read(Path(path))
        return {key.removeprefix("$"): value for key, value in mapping.items()}

    def _file(self, path_and_hash: str) -> Path:
        name, _, expected = path_and_hash.rpartition("@")
        if (path := Path(name)) not in self._file_states:
            self._file_states[path] = hashes.state_of_input(path)
            if not path.exists():
                raise ValueError(f"{path} is missing")
            if expected:
                _require_same(path, hashes.of_input(path), expected)
            else:
                self._dependencies.add(
                    Dependency("file", hashes.of_input(path), os.path.relpath(path))
                )
        return path

    def _result(self, path: Path) -> object:
        if not path.exists():
            raise ValueError(f"{path} is missing: make it first")
        stamp = stamps.of_result(path)
        # A remembered hash will not do: a failing disk changes a file and leaves its times alone.
        if not stamps.matches(stamp, [path], hashes.of_bytes_on_disk):
            raise ValueError(f"{path} is damaged: delete it, and run snakemake again")
        for each in set(stamps.dependencies_in(stamp)) - self._dependencies:
            _require_same(each.path, each.has_changed, False)
            self._dependencies.add(each)
        if path.suffix != ".pt":
            return files.read(path)
        content = torch_files.map_into_memory(path)  # a job may get more than fit in memory
        return content | {"path": str(path)} if isinstance(content, dict) else content


def _require_same(name: object, found: object, expected: object) -> None:
    if found != expected:
        raise ValueError(f"{name} changed after the run began: run snakemake again")
