"""The `icl` section."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ridgelab.config.fields import (
    Count,
    Distinct,
    Name,
    Real,
    Section,
    UserInput,
    check_keywords,
    refuse_unknown_options,
    search_folders,
    suggest,
    user_function,
)
from ridgelab.sources import Code, refuse_namesakes

# Each factory in icl/baselines.py, and the types of its options.
BUILT_IN: dict[str, dict[str, Any]] = {
    "ridge": {},
    "dmmse": {},
    "least_squares": {},
    "gradient_descent": {
        "steps": Annotated[Count, Field(le=10**5)],
        "step_size": Annotated[Real, Field(gt=0)] | None,
    },
    "smoothed_dmmse": {"variance": Annotated[Real, Field(ge=0, le=1e6)]},
}
_LARGEST_POOLS = 2**31  # numbers in the pools of one size: 8 GiB
_LARGEST_PROMPT = 2**18  # numbers in one prompt: 1 GiB to a block

PoolSizes = Annotated[
    list[Annotated[Count, Field(le=2**26)]], Field(min_length=1, max_length=200), Distinct
]
Prompts = Annotated[Count, Field(ge=2, le=2**26)]


class Setting(Section):
    dim: Annotated[Count, Field(le=1024)] = 8
    points: Annotated[Count, Field(le=2048)] = 16
    noise_variance: Annotated[Real, Field(ge=0, le=1e6)] = 0.25

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (size := self.dim * self.points) > _LARGEST_PROMPT:
            raise ValueError(f"dim × points is {size:,}, past the limit of {_LARGEST_PROMPT:,}")
        return self

    @property
    def label(self) -> str:
        return f"D{self.dim}_K{self.points}_noise{self.noise_variance}"


class Estimator(Section):
    name: Annotated[Name, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.-]*$")]  # never read as a number
    function: str = ""  # a built-in name or file.py:name; by default, the name
    options: dict[str, Any] = {}
    inputs: list[str] = []
    _folders: tuple[Path, ...] = PrivateAttr(())  # where `inputs` are looked for

    @field_validator("function")
    @classmethod
    def _known(cls, function: str, info: ValidationInfo) -> str:
        if not (name := info.data.get("name")):
            return function
        function = function or name
        if name in ("ridge", "dmmse") and function != name:
            raise ValueError(f"the name {name} is the baseline's: give this estimator another")
        if ".py" in function or ":" in function:
            return user_function(function, info).reference
        if function not in BUILT_IN:
            raise ValueError(f"unknown estimator {function!r}; {suggest(function, [*BUILT_IN])}")
        return function

    @field_validator("options")
    @classmethod
    def _typed(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        function = info.data.get("function", "")
        if (types := BUILT_IN.get(function)) is None:
            if function:
                check_keywords(function, 2, options)
            return _with_numbers(options)
        refuse_unknown_options(function, options, [*types])
        typed = {}
        for key, value in options.items():
            try:
                typed[key] = TypeAdapter(types[key]).validate_python(value)
            except ValidationError as error:
                message = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"{key}: {message}") from None
        return typed

    @model_validator(mode="after")
    def _remember_folders(self, info: ValidationInfo) -> Self:
        if self.inputs:
            self._folders = (*search_folders(info), Path(self.function).parent)
        return self

    def files(self, **fields: Any) -> list[UserInput]:
        """The `inputs`, with `fields` filled in."""
        place = f"config.icl.estimators, inputs of {self.name}"
        try:
            return [UserInput(name.format(**fields), self._folders, place) for name in self.inputs]
        except (LookupError, AttributeError, TypeError) as error:
            raise ValueError(f"{place}: bad field ({error}); use {', '.join(fields)}") from None
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None


def _with_numbers(value: Any) -> Any:
    """YAML leaves `1e-3` as text. Dates go back to text, as every job will see them."""
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+", value):
        return float(value)
    return value if isinstance(value, int | float | None) else str(value)


def _as_entry(value: Any) -> Any:
    if isinstance(value, str) and ":" in value:
        raise ValueError(f'give your estimator a name, as in {{name: mine, function: "{value}"}}')
    return {"name": value} if isinstance(value, str) else value


class Icl(Section):
    settings: Annotated[list[Setting], Field(min_length=1, max_length=12), Distinct] = [Setting()]
    pool_sizes: PoolSizes = [2**power for power in range(21)]
    pools: Annotated[Count, Field(le=1000)] = 3
    prompts: Prompts = 65_536
    taper_above: Count | None = 256
    estimators: Annotated[
        list[Annotated[Estimator, BeforeValidator(_as_entry)]], Field(min_length=1)
    ] = [Estimator(name="ridge"), Estimator(name="dmmse")]
    shown_pool_sizes: PoolSizes | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [estimator.name for estimator in self.estimators]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"estimators: {twice[0]} is listed twice")
        refuse_namesakes(Code(e.function) for e in self.estimators if e.function not in BUILT_IN)
        if absent := sorted(set(self.shown_pool_sizes or []) - set(self.pool_sizes)):
            raise ValueError(f"shown_pool_sizes: {absent[0]} is not one of pool_sizes")
        size = self.pools * max(self.pool_sizes) * max(setting.dim for setting in self.settings)
        if size > _LARGEST_POOLS:
            raise ValueError(
                f"pools × the largest of pool_sizes × dim is {size:,}, "
                f"past the limit of {_LARGEST_POOLS:,}"
            )
        return self
