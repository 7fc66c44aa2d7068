"""What each study's rules make. The targets and the paper take their inputs from here."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from snakemake.io import report
from snakemake.logging import logger

from ridgelab.pipeline.context import Context, without_traceback
from ridgelab.pipeline.rules import Experiments, Stamped, Summary
from ridgelab.studies.calls import Call, Setup


class Catalog:
    """Of one study. Its `.smk` and `figures.smk` fill it in, as they declare their rules."""

    def __init__(self, run: Context, study: str) -> None:
        self.run, self.study = run, study
        self.tables: list[str] = []
        self.figures: list[str] = []
        self._experiments: list[Experiments] = []
        self._summaries: list[Summary] = []

    @without_traceback()
    def experiments(self, grid: Callable[[Setup], Call | list[Call]]) -> Experiments:
        calls = grid(self.run.setup)
        self._experiments.append(
            Experiments(self.run, calls if isinstance(calls, list) else [calls])
        )
        return self._experiments[-1]

    @without_traceback()
    def summary(self, grid: Callable[[Setup], Call], part: str = "") -> Summary:
        self._summaries.append(Summary(self.run, self.study, grid(self.run.setup), part))
        return self._summaries[-1]

    def table(self, path: str) -> Any:
        """An output that goes into the report, and that the paper can read."""
        self.tables.append(path)
        return report(path, category=self.study, subcategory="tables")

    def figure(self, stem: str, caption: str = "") -> list[Any]:
        """The outputs `<stem>.png` and `.pdf`. By default, `report/<name>.rst` is the caption."""
        png, pdf, name = f"{stem}.png", f"{stem}.pdf", Path(stem).name
        self.figures += [png, pdf]
        place = {"category": self.study, "subcategory": "figures", "labels": {"figure": name}}
        return [report(png, caption=f"../report/{caption or name}.rst", **place), pdf]

    @without_traceback()
    def refuse_unlisted(self, wildcards: Any) -> list[str]:
        """The input of a file that only an earlier config made, and that may still be on disk."""
        unlisted = f"config.{self.study} lists nothing named {wildcards.name}"
        raise ValueError(self.run.faults.get(self.study, unlisted))

    def everything(self, wildcards: Any) -> list[str]:
        """With the experiments' files, which git ignores, so that a fresh clone computes them."""
        for summary in self._summaries:
            summary.remake_if_from_another_device()
        rules = [*self._experiments, *self._summaries]
        experiments = dict.fromkeys(path for rule in rules for path in rule.inputs_of_every_job())
        provenances = [summary.provenance for summary in self._summaries]
        return [*experiments, *self.tables, *provenances, *self.figures]


def watch_for_staleness(run: Context) -> None:
    """Call this after the last rule."""
    for rule in run.workflow.rules:
        owner = getattr(rule.params.get("command"), "__self__", None)
        if isinstance(owner, Stamped) and owner.run is run:
            owner.watch(rule)


def list_results(run: Context, studies: Sequence[Catalog]) -> None:
    """The last lines of a run: the paper, figures and claims that its targets covered."""
    outputs = {Path(path) for job in run.workflow.dag.jobs for path in job.output}
    if (paper := run.on_disk("results/paper.pdf")) in outputs:
        logger.info(f"Paper: {paper}")
    for catalog in studies:
        figures = [path for path in map(run.on_disk, catalog.figures) if path in outputs]
        if pictures := [str(path) for path in figures if path.suffix == ".png"]:
            logger.info("\n  ".join([f"Figures of {catalog.study}, also as PDF:", *pictures]))
    for catalog in studies:
        if (claims := run.on_disk(f"results/{catalog.study}/claims.csv")) in outputs:
            _report_claims(catalog.study, claims)


def _report_claims(study: str, path: Path) -> None:
    with path.open(encoding="utf-8") as stream:
        claims = list(csv.DictReader(stream))
    failed = [claim for claim in claims if claim["holds"] != "True"]
    logger.info(f"{study}: {len(claims) - len(failed)} of {len(claims)} claims hold ({path})")
    for claim in failed:
        logger.warning(
            "  CLAIM FAILED, {id} ({kind}): {claim}\n"
            "    expected {expected}, measured {measured}, tolerance {tolerance}".format(**claim)
        )
