"""Validate the whole config, and say in a line for each fault what is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import BaseModel, Field, ValidationError

from ridgelab.config.attention import Attention
from ridgelab.config.fields import Distinct, FileFault, Integer, Real, Section
from ridgelab.config.icl import Icl
from ridgelab.config.paper import Paper
from ridgelab.config.polynomial import Polynomial
from ridgelab.config.shifts import Shifts
from ridgelab.config.solvers import Solvers
from ridgelab.config.transformer import Transformer
from ridgelab.names import suggest

StudyName = Literal["icl", "shifts", "attention", "solvers", "polynomial", "transformer"]


class Style(Section):
    width: Annotated[Real, Field(ge=2, le=20)] = 3.4
    font_size: Annotated[Real, Field(ge=4, le=40)] = 8


class Config(Section):
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    backend: Literal["auto", "torch", "triton"] = "auto"
    studies: Annotated[list[StudyName], Field(min_length=1), Distinct] = [
        "icl",
        "shifts",
        "attention",
        "solvers",
        "polynomial",
    ]
    figures: Style = Style()
    paper: Paper = Paper()
    icl: Icl = Icl()
    shifts: Shifts = Shifts()
    attention: Attention = Attention()
    solvers: Solvers = Solvers()
    polynomial: Polynomial = Polynomial()
    transformer: Transformer = Transformer()
    custom: Any = {}  # for users' own rules


def load(values: Mapping[str, Any], folders: Sequence[Path]) -> Config:
    """Validate `values`, looking for users' files in `folders`. Raises `ValueError`."""
    try:
        return Config.model_validate(values, context={"folders": folders})
    except ValidationError as error:
        raise ValueError("\n".join(map(_describe, error.errors()))) from None


def load_usable(
    values: Mapping[str, Any], folders: Sequence[Path]
) -> tuple[Config, dict[str, str]]:
    """As `load`, but a study whose files are at fault gets its defaults, and its faults by name."""
    faults: dict[str, str] = {}
    try:
        return Config.model_validate(values, context={"folders": folders}), faults
    except ValidationError as error:
        for fault in error.errors():
            if not isinstance(fault.get("ctx", {}).get("error"), FileFault):
                return load(values, folders), {}  # raises
            study = str(fault["loc"][0])
            faults[study] = f"{faults.get(study, '')}\n{_describe(fault)}".strip()
    return load({key: values[key] for key in values if key not in faults}, folders), faults


def refuse_repeated_keys(file: Path) -> None:
    """YAML keeps the last of two equal keys, and so would drop a setting in silence."""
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
            names = [key.value for key, _ in node.value]
            for index, (key, value) in enumerate(node.value):
                if key.value in names[:index]:
                    line = key.start_mark.line + 1
                    raise ValueError(f"{file}, line {line}: the key {key.value} is given twice")
                pending.append(value)


def _describe(error: Any) -> str:
    place, given = error["loc"], error["input"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    message = error["msg"].removeprefix("Value error, ")
    match error["type"]:
        case "extra_forbidden":
            message = "unknown key; " + suggest(place[-1], _keys_at(place[:-1]))
        case "literal_error":
            choices = error["ctx"]["expected"].split("'")[1::2]
            message = f"unknown value {given!r}; {suggest(given, choices)}"
        case "model_type":
            message = f"expected a mapping of {', '.join(_keys_at(place))}, got {given!r}"
        case "missing":
            message = "this key is required"
        case "value_error":
            pass
        case _:
            message = f"{message.replace('Input should', 'must')}, got {given!r}"
    return f"config{key}: {message}"


def _keys_at(place: Sequence[str | int]) -> list[str]:
    model: type[BaseModel] = Config
    for part in place:
        if part in model.model_fields:
            model = next(_models_in(model.model_fields[str(part)].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type(BaseModel)):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
