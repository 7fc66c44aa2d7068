"""What `--logger rich` shows of a run: a line for each job, above one progress bar."""

import os
import threading
from typing import Any

from snakemake.logging import logger

from ridgelab.pipeline.context import Context


def arrange_display(run: Context) -> None:
    """Call this before the first job. It does nothing under any other logger."""
    for handler in run.workflow.logger_manager.get_log_handlers():
        if type(handler).__module__ == "snakemake_logger_plugin_rich":
            handler.live_display.update(_BarOfAllJobs(handler.progress))
            _log_what_jobs_print()


class _BarOfAllJobs:
    """Replaces the plugin's bar for each rule. Those outgrow a terminal, and bury the summary."""

    def __init__(self, progress: Any) -> None:
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = ("{task.completed} of {task.total} jobs", BarColumn(), TimeElapsedColumn())
        self._bar, self._progress = Progress(*columns), progress

    def __rich__(self) -> Any:
        return self._bar.make_tasks_table(self._progress.tasks[:1])  # the first is the total


def _log_what_jobs_print() -> None:
    """The bar is redrawn in place, and would be mixed with lines that bypass the logger."""
    reading, writing = os.pipe()
    os.dup2(writing, 1)  # the standard output, which jobs inherit
    os.close(writing)

    def relay() -> None:
        for line in os.fdopen(reading, errors="replace", newline="\n"):
            logger.info(line.rstrip().rpartition("\r")[2])  # of a job's own bar, its last state

    threading.Thread(target=relay, daemon=True).start()
