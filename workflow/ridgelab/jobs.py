"""Jobs: a function, its arguments, and a path that holds a hash of both.

Snakemake notices neither an edit to an imported module nor, in a fresh clone, one to the config.
So each job's path has a key in it. When anything that the job depends on changes, the key does,
the path is missing, and the job runs. Files with fixed names come with a stamp, whose path has
the key, and which lists their hashes.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ridgelab.sources import Code

_LITTER = re.compile(r"\.|__pycache__$")  # what Python, editors and Finder leave in a folder


@dataclass(frozen=True, eq=False)
class Job:
    """One call of `function(**arguments)`, whose result is written to disk.

    Arguments are plain values, config sections, or these, at any depth of lists and dicts:

    argument          the key takes         the function gets
    `Job`, `Output`   that job's key        the file's content
    `Code`            its source            the function
    `Path`            the file's content    the path
    """

    rule: str
    template: str  # of the path, around {key}
    function: str  # as `Code` names it
    arguments: Mapping[str, Any]
    files: tuple[str, ...] = ()  # results with fixed names; the path is then their stamp
    device: str | None = None  # passed on as `device`; None for a job that never uses a GPU
    threads: int = 1
    mem_mb: int = 2000
    minutes: int = 10
    timing: bool = False  # needs the machine to itself
    local: bool = False  # too short to be worth a place in a queue
    resumable: bool = False  # gets `resume`, a file for unfinished work that outlasts a kill

    @cached_property
    def key(self) -> str:
        """Leaves the device out, so that committed stamps hold on every machine."""
        return digest([Code(self.function), self.arguments])

    @property
    def path(self) -> str:
        return self.template.replace("{key}", self.key + ("-cuda" if self.device == "cuda" else ""))

    def stamp(self) -> bytes:
        """What the stamp should say of `files` as they now are."""
        paths = filter(Path.is_file, map(Path, self.files))
        return "".join(f"{digest(path)}  {path}\n" for path in paths).encode()

    @cached_property
    def needs(self) -> list["Job | Output"]:
        found: list[Any] = []
        map_leaves(self.arguments, found.append)
        return [leaf for leaf in found if isinstance(leaf, Job | Output)]

    @property
    def inputs(self) -> list[str]:
        stamps = [need.job.path for need in self.needs if isinstance(need, Output)]
        return list(dict.fromkeys([need.path for need in self.needs] + stamps))


@dataclass(frozen=True)
class Output:
    """One of a job's files with fixed names."""

    job: Job
    path: str


@dataclass(frozen=True)
class Figure:
    """`plot(*tables, **options)` draws `figures/<name>`; `report/<caption>.rst` explains it."""

    name: str
    plot: str  # as `Code` names it
    tables: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    caption: str = ""  # by default, the name


@dataclass(frozen=True)
class Study:
    """`summarise(**arguments)` returns `{table: DataFrame}` for `tables`, one of them `claims`."""

    name: str
    summarise: str
    arguments: Mapping[str, Any]
    tables: Sequence[str]
    figures: Sequence[Figure]
    timings: Sequence[str] = ()  # the tables that differ from run to run

    @cached_property
    def summary(self) -> Job:
        return Job(
            f"summarise_{self.name}",
            f"results/{self.name}/stamp/{{key}}",
            self.summarise,
            self.arguments,
            files=tuple(f"results/{self.name}/{table}.csv" for table in self.tables),
        )

    def table(self, name: str) -> Output:
        return Output(self.summary, f"results/{self.name}/{name}.csv")

    def drawing(self, figure: Figure, style: BaseModel) -> Job:
        tables = [self.table(name) for name in figure.tables]
        return Job(
            "plot_" + re.sub(r"\W", lambda mark: f"_{ord(mark[0]):x}_", figure.name),
            f"results/.stamps/{figure.name}/{{key}}",
            "plots.theme:render",
            {"plot": Code(figure.plot), "tables": tables, "options": figure.options, **dict(style)},
            files=(f"figures/{figure.name}.png", f"figures/{figure.name}.pdf"),
        )

    @cached_property
    def experiments(self) -> list[Job]:
        """Every job upstream of the summary."""
        found: dict[str, Job] = {}
        pending = list(self.summary.needs)
        while pending:
            job = pending.pop(0)
            assert isinstance(job, Job)
            if found.setdefault(job.path, job) is job:
                pending += job.needs
        return list(found.values())

    @property
    def devices(self) -> list[str]:
        """Where its conditions run: cpu, cuda or both."""
        return sorted({job.device for job in self.experiments if job.device} or {"cpu"})


def condition(
    study: str, rule: str, name: str, function: str, arguments: Mapping[str, Any], **needs: Any
) -> Job:
    """A job that returns the rows of `results/<study>/conditions/<key>/<name>.csv`."""
    return Job(rule, f"results/{study}/conditions/{{key}}/{name}.csv", function, arguments, **needs)


def map_leaves(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: map_leaves(item, function) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, function) for item in value]
    return function(value)


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=_identity)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _identity(value: Any) -> Any:
    match value:
        case Job():
            return value.key
        case Output():
            return [value.job.key, value.path]
        case Code():
            return value.fingerprint()
        case BaseModel():
            return dict(value)
        case Path() if value.is_dir():
            return {path.relative_to(value).as_posix(): path for path in _files_below(value)}
        case Path():
            with value.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    raise TypeError(f"a job cannot take a {type(value).__name__} as an argument")


def _files_below(folder: Path, *above: Path) -> Iterator[Path]:
    """Through links too, but not round a loop of them."""
    if folder.resolve() not in above:
        for path in folder.iterdir():
            if _LITTER.match(path.name):
                continue
            if path.is_dir():
                yield from _files_below(path, folder.resolve(), *above)
            elif path.is_file():
                yield path
