"""What `--logger rich` shows of a run: a line for each job, above one progress bar."""

import os
import threading
from typing import Any

from snakemake.logging import logger

from ridgelab.pipeline.context import Context


def show_one_bar(run: Context) -> None:
    """Replace the plugin's progress bars with one. Call this before the plugin first draws them."""
    if plugin := _rich_plugin(run):
        plugin.live_display.update(_BarOfAllJobs(plugin.progress))


def log_what_jobs_print(run: Context) -> None:
    """Pass the jobs' output through the logger, which prints it above the bar and not on its row.

    Call this just before the first job, since it takes over Snakemake's standard output.
    """
    if not _rich_plugin(run):
        return
    reading, writing = os.pipe()
    os.dup2(writing, 1)  # the standard output, which jobs inherit
    os.close(writing)

    def relay() -> None:
        for line in os.fdopen(reading, errors="replace", newline="\n"):
            logger.info(line.rstrip().rpartition("\r")[2])  # of a job's own bar, its last state

    threading.Thread(target=relay, daemon=True).start()


def _rich_plugin(run: Context) -> Any:
    """The log handler of `--logger rich`, or None under any other logger."""
    for handler in run.workflow.logger_manager.get_log_handlers():
        if type(handler).__module__ == "snakemake_logger_plugin_rich":
            return handler
    return None


class _BarOfAllJobs:
    """Replaces the plugin's bar for each rule. Those outgrow a terminal, and bury the summary."""

    def __init__(self, progress: Any) -> None:
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = ("{task.completed} of {task.total} jobs", BarColumn(), TimeElapsedColumn())
        self._bar, self._progress = Progress(*columns), progress

    def __rich__(self) -> Any:
        return self._bar.make_tasks_table(self._progress.tasks[:1])  # the first is the total
