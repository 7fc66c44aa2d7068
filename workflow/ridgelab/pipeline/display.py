"""What a run prints: one progress bar under `--logger rich`, and a closing list of results.

A claim is a prediction of theory that a study checks against its results, in its claims.csv.
"""

import csv
import os
import threading
from collections.abc import Collection
from pathlib import Path

from rich.progress import BarColumn, Progress, TimeElapsedColumn
from rich.table import Table

from ridgelab.files import without_apostrophe
from ridgelab.pipeline.catalog import Catalog
from ridgelab.pipeline.launch import Run
from ridgelab.pipeline.snakemake_internals import logger


def show_one_bar(run: Run) -> None:
    """Replace the logger's bar for each rule with one bar. Call this before they are first drawn.

    The bars of so many rules would outgrow a terminal, and bury the closing list.
    """
    if run.workflow.has_progress_bars:
        run.workflow.replace_progress_bars(_BarOfAllJobs)


class _BarOfAllJobs:
    """Draws only the first of the logger's progress bars, which counts all the jobs."""

    def __init__(self, all_bars: Progress) -> None:
        columns = ("{task.completed} of {task.total} jobs", BarColumn(), TimeElapsedColumn())
        self._bar, self._all_bars = Progress(*columns), all_bars

    def __rich__(self) -> Table:
        return self._bar.make_tasks_table(self._all_bars.tasks[:1])


def log_what_jobs_print(run: Run) -> None:
    """Pass the jobs' output through the logger, which prints it above the bar and not on its row.

    Call this just before the first job, since it takes over Snakemake's standard output.
    """
    if not run.workflow.has_progress_bars:
        return
    reading, writing = os.pipe()
    os.dup2(writing, 1)  # the standard output, which jobs inherit
    os.close(writing)

    def relay() -> None:
        for line in os.fdopen(reading, errors="replace", newline="\n"):
            # A job's own progress bar redraws itself after each \r. Only its last state is shown.
            logger.info(line.rstrip().rpartition("\r")[2])

    threading.Thread(target=relay, daemon=True).start()


def list_results(run: Run, catalogs: Collection[Catalog]) -> None:
    """End a run by listing the paper, figures and claims that its targets covered."""
    covered, on_disk = run.workflow.files_of_targets, run.workflow.on_disk
    if (paper := on_disk("results/paper.pdf")) in covered:
        logger.info(f"Paper: {paper}")
    for catalog in catalogs:
        figures = [path for path in map(on_disk, catalog.figures) if path in covered]
        if pictures := [str(path) for path in figures if path.suffix == ".png"]:
            logger.info("\n  ".join([f"Figures of {catalog.study}, also as PDF:", *pictures]))
    for catalog in catalogs:
        if (claims := on_disk(f"results/{catalog.study}/claims.csv")) in covered:
            _report_claims(catalog.study, claims)


def _report_claims(study: str, path: Path) -> None:
    with path.open(encoding="utf-8") as stream:
        rows = csv.DictReader(stream)
        claims = [{key: without_apostrophe(cell) for key, cell in row.items()} for row in rows]
    failed = [claim for claim in claims if claim["holds"] != "True"]
    logger.info(f"{study}: {len(claims) - len(failed)} of {len(claims)} claims hold ({path})")
    for claim in failed:
        logger.warning(
            "  CLAIM FAILED, {id} ({kind}): {claim}\n"
            "    expected {expected}, measured {measured}, tolerance {tolerance}".format(**claim)
        )
