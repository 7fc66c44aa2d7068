"""What a study's `grid.py` is given, and what it returns: the calls that one rule makes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ridgelab.config.load import Config


@dataclass(frozen=True)
class Setup:
    config: Config
    device: str  # cpu or cuda: what the config's `device` came to
    on_cluster: bool = False

    @property
    def allows_cpu_fallback(self) -> bool:
        """Whether the card was ridgelab's choice, so that a user's model need not work on it."""
        return self.device == "cuda" and self.config.device == "auto"


@dataclass(frozen=True, eq=False)
class Call:
    """`function(**arguments)`, and what the job that makes this call needs.

    The arguments feed both the call and its key, so none can be forgotten. Beside plain values,
    they may hold these:

    argument              the key takes        the function gets
    `Call`, or a list     that call's key      its result, from the rule's input of that name
    `Code`                its source           the function
    `Path`, `UserInput`   the file's content   the path
    """

    function: str  # as `Code` names it
    arguments: Mapping[str, Any]
    name: str = ""  # the rule's {name} wildcard, if it has one
    device: str | None = None  # passed on as `device`; None for a function that takes none
    cpu_fallback: bool = False  # passed on if true: a user's model may leave the card for the CPU
    resumable: bool = False  # the function takes `resume`, a store for unfinished work
    threads: int = 1
    mem_mb: int = 2000
    minutes: int = 10
