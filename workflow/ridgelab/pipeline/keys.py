"""A call's key, and its arguments as text.

Snakemake notices neither an edit to an imported module nor, in a fresh clone, one to the config.
So each call has a key: a hash of its code, its arguments and the user's files among them. The key
is in the path of an experiment's result, and in the name of a stamp for files with fixed names.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ridgelab.pipeline import files, hashes, stamps
from ridgelab.sources import Code, UserInput
from ridgelab.studies.calls import Call


class Keys:
    """Hashes each file when it is first needed, and holds to that hash for the whole run."""

    def __init__(self) -> None:
        self._keys: dict[Call, str] = {}
        self._pins: dict[Code | Path | UserInput, str] = {}

    def of(self, call: Call) -> str:
        """Leaves out the device and the place of any file, so that it holds on every machine."""
        if call not in self._keys:
            self._keys[call] = hashes.of_value(
                _as_json([Code(call.function), call.arguments], self._identity)
            )
        return self._keys[call]

    def folder(self, call: Call) -> str:
        """The {key} wildcard. A card rounds differently, so its results are kept apart."""
        return self.of(call) + ("-cuda" if call.device == "cuda" else "")

    def pin(self, value: Code | Path | UserInput) -> str:
        """`place@hash`, by which a step finds the code or file, and sees whether it has changed."""
        if value not in self._pins:
            if isinstance(value, Code):
                self._pins[value] = f"{value.reference}@{hashes.of_code(value)}"
            elif isinstance(value, Path):
                self._pins[value] = f"{value}@{hashes.of_input(value)}"
            else:
                self._pins[value] = self.pin(value.locate())
        return self._pins[value]

    def for_step(self, arguments: Mapping[str, Any]) -> Any:
        """In the form that `step.py` decodes."""
        return _as_json(arguments, lambda value: {_tag(value): self.pin(value)})

    def _identity(self, value: Any) -> Any:
        if isinstance(value, Call):
            return {"$result": self.of(value)}
        return {_tag(value): self.pin(value).rpartition("@")[2]}


def _tag(value: Code | Path | UserInput) -> str:
    return "$function" if isinstance(value, Code) else "$file"


def _as_json(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Plain values stay, and the others are converted."""
    if isinstance(value, Mapping):
        return {_escape(key): _as_json(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, convert) for item in value]
    return value if isinstance(value, str | int | float | None) else convert(value)


def _escape(key: Any) -> str:
    """A user's option whose name starts with $ gets a second, so that it is not taken for a tag."""
    text = json.dumps(key) if isinstance(key, int | float | None) else str(key)
    return "$" + text if text.startswith("$") else text


# Decode a step's arguments, and see that its code and files are the ones that its key names.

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
