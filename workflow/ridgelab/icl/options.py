"""Declare the options of a built-in estimator or distribution, and check those that are given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ridgelab import checks, names

_MOST_VALUES = 64


class Option(NamedTuple):
    default: Any  # None stands for a default that depends on the setting
    check: Callable[[str, Any], Any]


def count(default: int | None, most: int) -> Option:
    return Option(default, lambda name, value: _within(name, checks.whole(name, value), 1, most))


def real(default: float | None, least: float, most: float) -> Option:
    return Option(
        default,
        lambda name, value: _within(
            name, checks.nonnegative(name, value, or_zero=not least), least, most
        ),
    )


def positive(default: float | None) -> Option:
    return Option(default, lambda name, value: checks.nonnegative(name, value, or_zero=False))


def reals(default: list[float], least: float, most: float) -> Option:
    def check(name: str, values: Any) -> list[float]:
        listed = list(values) if isinstance(values, Iterable) else []
        if isinstance(values, str) or not 1 <= len(listed) <= _MOST_VALUES:
            raise ValueError(
                f"{name} must be a list of 1 to {_MOST_VALUES} numbers, not {values!r}"
            )
        return [real(None, least, most).check(name, value) for value in listed]

    return Option(default, check)


def complete(
    owner: str, declared: Mapping[str, Option], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Every declared option, as it is given or else at its default."""
    names.refuse_unknown_options(owner, given, [*declared])
    options = {}
    for name, (default, check) in declared.items():
        value = given.get(name, default)
        options[name] = None if value is None and default is None else check(name, value)
    return options


def _within(name: str, value: float, least: float, most: float) -> Any:
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value:g}")
    return value
