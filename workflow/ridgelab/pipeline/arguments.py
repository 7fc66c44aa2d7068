"""Decode a step's arguments, and see that its code and files are the ones that its key names."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ridgelab.pipeline import files, hashes, stamps
from ridgelab.sources import Code

HELP = """The function's keyword arguments, as a JSON object. Long ones come in several pieces.
{"$result": PATH} is the content of an experiment's file, and {"$read": PATH} that of a table or
figure. {"$function": NAME@HASH} is a function, and {"$file": PATH@HASH} a path."""


class Decoder:
    def __init__(self) -> None:
        self.read: list[Path] = []  # the tables and figures
        self._functions: dict[Code, str] = {}
        self._files: dict[Path, dict[str, list[int]]] = {}

    def arguments(self, text: str) -> dict[str, Any]:
        return dict(json.loads(text, object_hook=self._decode))

    def function(self, pin: str) -> Callable[..., Any]:
        reference, _, expected = pin.rpartition("@")
        code = Code(reference)
        function = code.load()
        if code not in self._functions:
            _require_same(f"the code of {reference}", hashes.of_code(code), expected)
            self._functions[code] = expected
        return function

    def refuse_changes(self) -> None:
        """Call this before a result is stored: one made from other files would be used later."""
        for code, expected in self._functions.items():
            _require_same(f"the code of {code.reference}", hashes.of_code(code), expected)
        for path, state in self._files.items():
            _require_same(path, hashes.state_of_input(path), state)

    def _decode(self, mapping: dict[str, Any]) -> Any:
        match mapping:
            case {"$function": pin}:
                return self.function(pin)
            case {"$file": pin}:
                return self._file(pin)
            case {"$result": path}:
                return _checked_result(Path(path))
            case {"$read": path}:
                self.read.append(Path(path))
                return files.read(Path(path))
        return {key.removeprefix("$"): value for key, value in mapping.items()}

    def _file(self, pin: str) -> Path:
        name, _, expected = pin.rpartition("@")
        if (path := Path(name)) not in self._files:
            self._files[path] = hashes.state_of_input(path)
            _require_same(path, hashes.of_input(path), expected)
        return path


def _checked_result(path: Path) -> Any:
    if not path.exists():
        raise ValueError(f"{path} is missing: make it first")
    # Not from a remembered hash, since a failing disk changes a file and leaves its times alone.
    if not stamps.holds(stamps.of_result(path), [path], hashes.of_bytes_on_disk):
        raise ValueError(f"{path} is damaged: delete it, and run snakemake again")
    return files.read(path)


def _require_same(name: object, found: object, expected: object) -> None:
    if found != expected:
        raise ValueError(f"{name} changed after the run began: run snakemake again")
