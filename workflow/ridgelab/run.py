"""One run of the workflow: its config, its device, and every job that follows from the two."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from ridgelab.config.load import Config, load
from ridgelab.jobs import Job, Output, Study
from ridgelab.studies.icl import plan as icl
from ridgelab.studies.polynomial import plan as polynomial
from ridgelab.studies.solvers import plan as solvers
from ridgelab.studies.transformer import plan as transformer

_VARIABLE = "RIDGELAB_RUN"
_PACKAGE = Path(__file__).parent
# A wheel holds the workflow inside the package; a checkout holds the package inside the workflow.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parent


@dataclass(frozen=True)
class Run:
    values: Mapping[str, Any]  # the config as written
    folders: list[str]  # where users' files are looked for
    device: str  # cpu or cuda
    local: bool = False  # all jobs run on this machine, and share its cards

    def freeze(self) -> None:
        """Hand this run to its jobs, in their environment: later edits cannot reach a queue."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        os.environ[_VARIABLE] = json.dumps(state, default=str)

    @classmethod
    def frozen(cls) -> "Run":
        if _VARIABLE not in os.environ:
            raise ValueError(f"{_VARIABLE} is not set: jobs are started by snakemake")
        return cls(**json.loads(os.environ[_VARIABLE]))

    @cached_property
    def config(self) -> Config:
        return load(self.values, [Path(folder) for folder in self.folders])

    @cached_property
    def studies(self) -> dict[str, Study]:
        """All of them: one that the config does not list can still be named as a target."""
        c = self.config
        spare_cpus = self.local and c.device == c.backend == "auto"
        # At the default sizes a card would time its own launches, so `auto` does not choose one.
        solver_device = "cuda" if (c.solvers.device or c.device) == "cuda" else "cpu"
        return {
            "icl": icl.plan(c.icl, c.seed, self.device, c.backend, spare_cpus),
            "solvers": solvers.plan(c.solvers, c.seed, solver_device),
            "polynomial": polynomial.plan(c.polynomial, c.seed),
            "transformer": transformer.plan(c.transformer, c.seed, self.device, c.backend),
        }

    def device_stamp(self, name: str) -> str:
        """Says where a study was last summarised from, which its committed stamp must not."""
        return f"results/.stamps/{name}/{'+'.join(self.studies[name].devices)}"

    def drawings(self, name: str) -> list[Job]:
        study = self.studies[name]
        return [study.drawing(figure, self.config.figures) for figure in study.figures]

    @cached_property
    def claims(self) -> Job:
        return Job(
            "join_claims",
            "results/.stamps/claims/{key}",
            "studies.claims:join",
            {name: self.studies[name].table("claims") for name in self.config.studies},
            files=("results/claims.csv",),
        )

    @cached_property
    def paper(self) -> Job:
        names = self.config.studies
        makers = [self.claims]
        for name in names:
            makers += [self.studies[name].summary, *self.drawings(name)]
        results = [Output(job, file) for job in makers for file in job.files]
        return Job(
            "typeset_paper",
            "results/.stamps/paper/{key}",
            "paper:typeset",
            {
                "studies": names,
                "results": {result.path: result for result in results},
                "text": WORKFLOW / "paper",
                "captions": WORKFLOW / "report",
            },
            files=("results/paper.pdf",),
        )

    def jobs(self) -> Iterator[Job]:
        for name, study in self.studies.items():
            yield from [*study.experiments, study.summary, *self.drawings(name)]
        yield from [self.claims, self.paper]
