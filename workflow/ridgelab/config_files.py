"""Read a config file again, for what Snakemake's reading loses: repeated keys, and quotes."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml


class Quoted(str):
    """Text that is in quotes in a config file, and so is never taken for a number."""


class _Loader(yaml.FullLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        return Quoted(value) if isinstance(value, str) and getattr(node, "style", None) else value


def refuse_repeated_keys(file: Path) -> None:
    """Refuse a config file that gives a key twice. YAML would keep the last value in silence."""
    text = file.read_text(encoding="utf-8")
    try:
        pending = [yaml.compose(text)]
    except yaml.YAMLError:  # Snakemake has read it, so it is JSON, which may be indented with tabs
        pending = [yaml.compose(text.expandtabs())]
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value]
            for index, (key, value) in enumerate(node.value):
                if key.value in keys[:index]:
                    line = key.start_mark.line + 1
                    raise ValueError(f"{file}, line {line}: the key {key.value} is given twice")
                pending.append(value)


def with_quotes_marked(values: Mapping[str, object], files: Sequence[Path]) -> dict[str, object]:
    """Copy the config `values`, with `Quoted` for the text that `files` quote in any `options`.

    YAML reads both `1e-3` and `"1e-3"` as text, and only the first is meant as a number. Each
    entry that has `options` is found in the files by its content and not by its place, since a
    Snakemake module may be given only a part of a file.
    """
    written = [entry for file in reversed(files) for entry in _entries_in(_read_with_quotes(file))]

    def marked(value: Any) -> Any:
        if isinstance(value, list):
            return [marked(item) for item in value]
        if not isinstance(value, Mapping):
            return value
        copy = {key: marked(item) for key, item in value.items()}
        if value in written:
            copy["options"] = written[written.index(value)]["options"]
        return copy

    return {key: value if key == "custom" else marked(value) for key, value in values.items()}


def _entries_in(value: object) -> list[Mapping[str, object]]:
    """List the mappings, at any depth, that have the key `options`."""
    if not isinstance(value, list | dict):
        return []
    items = value.values() if isinstance(value, dict) else value
    inner = [entry for item in items for entry in _entries_in(item)]
    return [value, *inner] if isinstance(value, dict) and "options" in value else inner


def _read_with_quotes(file: Path) -> object:
    text = file.read_text(encoding="utf-8")
    with suppress(ValueError):  # like Snakemake, try JSON first
        text = yaml.safe_dump(json.loads(text), default_style='"', sort_keys=False)
    return yaml.load(text, _Loader)
