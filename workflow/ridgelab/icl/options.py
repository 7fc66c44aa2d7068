"""Declare the options of a built-in estimator or distribution, and check those that are given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from ridgelab import checks, names

_MOST_VALUES = 64

Options = dict[str, Any]  # checked values by name: each a number, a list of numbers or None
_Number = TypeVar("_Number", int, float)


class Option(NamedTuple):
    """An option's default, and `check(name, value)`, which returns the value or raises."""

    default: object  # None stands for a default that depends on the setting
    check: Callable[[str, object], object]


def count(default: int | None, most: int) -> Option:
    """Declare a whole number from 1 to `most`."""
    return Option(default, lambda name, value: _within(name, checks.whole(name, value), 1, most))


def real(default: float | None, least: float, most: float) -> Option:
    """Declare a number from `least`, which is not negative, to `most`."""
    return Option(default, lambda name, value: _real(name, value, least, most))


def positive(default: float | None) -> Option:
    return Option(default, lambda name, value: checks.nonnegative(name, value, or_zero=False))


def reals(default: list[float], least: float, most: float) -> Option:
    """Declare a list of numbers, each from `least` to `most`."""

    def check(name: str, values: object) -> list[float]:
        listed = list(values) if isinstance(values, Iterable) else []
        if isinstance(values, str) or not 1 <= len(listed) <= _MOST_VALUES:
            raise ValueError(
                f"{name} must be a list of 1 to {_MOST_VALUES} numbers, not {values!r}"
            )
        return [_real(name, value, least, most) for value in listed]

    return Option(default, check)


def complete(owner: str, declared: Mapping[str, Option], given: Mapping[str, object]) -> Options:
    """Check the options `given` to `owner`, and fill in the defaults of the others."""
    names.refuse_unknown_options(owner, given, [*declared])
    options = {}
    for name, (default, check) in declared.items():
        value = given.get(name, default)
        options[name] = None if value is None and default is None else check(name, value)
    return options


def _real(name: str, value: object, least: float, most: float) -> float:
    return _within(name, checks.nonnegative(name, value, or_zero=not least), least, most)


def _within(name: str, value: _Number, least: float, most: float) -> _Number:
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value:g}")
    return value
