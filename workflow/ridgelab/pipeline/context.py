"""What all the rules of one run share."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from ridgelab.pipeline import stamps
from ridgelab.pipeline.keys import Keys
from ridgelab.pipeline.profile import Profile
from ridgelab.studies.calls import Setup


class Context:
    def __init__(
        self, workflow: Any, setup: Setup, faults: Mapping[str, str], profile: Profile
    ) -> None:
        self.workflow, self.setup, self.profile = workflow, setup, profile
        self.faults = faults  # for each study that cannot run for want of a user's file, why
        self.keys = Keys()
        self._module = workflow.modifier
        self._checked: set[str] = set()

    def on_disk(self, path: str) -> Path:
        """Where a path in a rule really is: a `module` may have a `prefix`."""
        return Path(self._module.modify_path(path))

    def remake(self, path: Path | str) -> None:
        """As `--forcerun` does. Call this from an input function, while the graph is built."""
        self.workflow.dag.forcefiles.add(str(path))

    def remake_if_damaged(self, result: str) -> None:
        if result not in self._checked and self.workflow.is_main_process:
            self._checked.add(result)
            path = self.on_disk(result)
            if path.exists() and not stamps.holds(stamps.of_result(path), [path]):
                logger.warning(f"{path} is damaged or unfinished, and will be made again.")
                self.remake(path)


@contextmanager
def without_traceback() -> Iterator[None]:
    """Snakemake prints one with any exception, and a user's mistake needs only its message."""
    try:
        yield
    except (ValueError, OSError) as error:
        sys.exit(str(error))
