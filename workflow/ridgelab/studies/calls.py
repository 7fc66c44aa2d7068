"""The types that a study's `grid.py` works with: it is given a `Setup`, and returns `Call`s."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # jobs load this file, and start sooner without pydantic
    from ridgelab.config import Config


@dataclass(frozen=True)
class Setup:
    """The checked config, and the hardware that the run will use."""

    config: Config
    device: str  # cpu or cuda: the config's `device`, with `auto` decided
    on_cluster: bool = False

    @property
    def allows_cpu_fallback(self) -> bool:
        """Whether a user's model that fails on the GPU may run on the CPU instead.

        It may if `device: auto` chose the GPU, and not if the user asked for it.
        """
        return self.device == "cuda" and self.config.device == "auto"


@dataclass(frozen=True)
class Verbatim:
    """A user's option, whose mappings must keep their order and the types of their keys."""

    value: object


@dataclass(frozen=True, eq=False)
class Call:
    """One job: the call `function(**arguments)`, and the resources that it needs.

    The job's cache key is a hash of the function's code and of these same arguments, so no setting
    can be left out of it. An argument is a plain value, or one of these:

    argument              the key covers        the function gets
    `Call`, or a list     that call's key       its result, from the rule's input of that name
    `Code`                its source code       the function that it names
    `Path`, `UserInput`   the file's content    the path, after any rule that makes the file has run
    `Verbatim`            its value             its value
    """

    function: str  # such as "studies.icl.summary:summarise", a module in ridgelab and a name
    arguments: Mapping[str, Any]
    name: str = ""  # the value of the rule's {name} wildcard, if it has one
    wrapper: str = ""  # if given, the job calls `wrapper(function, **arguments)` instead
    device: str | None = None  # passed to the function as `device`, unless it is None
    cpu_fallback: bool = False  # passed to the function if true; see `Setup.allows_cpu_fallback`
    resumable: bool = False  # if true, the function gets `resume`, a store for unfinished work
    threads: int = 1
    mem_mb: int = 2000
    minutes: int = 10
