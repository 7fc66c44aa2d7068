"""The paper's rule, whose inputs depend on what users' sections name."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import flag
from snakemake.path_modifier import PATH_MODIFIER_FLAG

from ridgelab.config import Config
from ridgelab.paper import sections
from ridgelab.paper.captions import Drawn
from ridgelab.pipeline.catalog import Catalog
from ridgelab.pipeline.context import Context, without_traceback
from ridgelab.pipeline.rules import Stamped
from ridgelab.run import WORKFLOW
from ridgelab.studies.calls import Call
from ridgelab.studies.entries import Estimator

_SPELLINGS = {"dmmse": "dMMSE", "bayes": "Bayes"}


class Typesetting(Stamped):
    """Its call is settled only when the paper is asked for. By then the user's rules are known,
    and a section that is missing stops no other target."""

    def __init__(self, run: Context, studies: Sequence[Catalog], paths: Sequence[str]) -> None:
        self.run, self._studies, self._results = run, studies, paths
        self._stamp_folder = ""

    @without_traceback()
    def made_for_sections(self, wildcards: Any) -> list[str]:
        """The input function. Files that no rule makes count by their content, in the key."""
        made = [file for file in self._own_files.values() if isinstance(file, str)]
        return [flag(path, PATH_MODIFIER_FLAG) for path in made]  # these have any module's prefix

    @cached_property
    def call(self) -> Call:  # type: ignore[override]
        config = self.run.setup.config
        used = [
            each.study
            for each in self._studies
            if each.study in config.studies or self._own_files.keys() & each.figures
        ]
        arguments = {
            "title": config.paper.title,
            "authors": config.paper.authors,
            "studies": config.studies,
            "options": options_of(config, used),
            "paths": self._results,
            "sections": [_place_of_section(name) for name in config.paper.sections],
            "own_files": self._own_files,
            "text": WORKFLOW / "paper",
            "captions": WORKFLOW / "report",
        }
        return Call("paper.typeset:typeset", arguments)

    @cached_property
    def _own_files(self) -> dict[str, Path | str]:
        """By their place below Typst's root: the path of each that exists, or a rule's output."""
        paper, found = self.run.setup.config.paper, {}

        def add(place: str, candidates: Iterable[Path], named_at: str) -> None:
            if place in found or place in self._results or place.startswith("../"):
                return  # Typst itself refuses the last
            found[place] = file = self._find(place, candidates, named_at)
            if isinstance(file, Path) and place.endswith(".typ"):
                for line, path in sections.mentions(sections.read(file)):
                    folders = paper.folders if path.startswith("/") else [file.parent]
                    nearby = [folder / path.lstrip("/") for folder in folders]
                    add(sections.place_of(path, place), nearby, f"{file}, line {line}")
            for study in self._studies:  # a figure's caption reads the study's tables
                for table in study.tables if place in study.figures else ():
                    add(table, [], named_at)

        for name in paper.sections:
            nearby = [folder / Path(name).expanduser() for folder in paper.folders]
            add(_place_of_section(name), nearby, "config.paper.sections")
        return found

    def _find(self, place: str, candidates: Iterable[Path], named_at: str) -> Path | str:
        for path in (str(self.run.on_disk(place)), place):
            if any(rule.is_producer(path) for rule in self.run.workflow.rules):
                return path
        files = dict.fromkeys(file.resolve() for file in candidates)
        for file in files:
            if file.is_file():
                return file
        tried = " or ".join(map(str, files))
        raise ValueError(f"{named_at}: no such file, and no rule makes it: {tried}")


def _place_of_section(name: str) -> str:
    """One that lies outside the working folder gets a place that mirrors its whole path."""
    place = os.path.relpath(Path(name).expanduser())
    return f".outside{Path(place).resolve()}" if place.startswith("../") else place


def options_of(config: Config, studies: Iterable[str]) -> dict[str, Any]:
    """What the text and captions need to know of these studies, beyond their tables."""
    options = {
        "icl": {
            "estimators": [*map(_described, config.sections["icl"].estimators)],
            "shown_k": config.sections["icl"].shown_k,
        },
        "shifts": {"estimators": [*map(_described, config.sections["shifts"].estimators)]},
    }
    return {study: options[study] for study in studies if study in options}


def _described(entry: Estimator) -> dict[str, Any]:
    """`variant` says what a built-in estimator is, where its name does not."""
    function = " ".join(_SPELLINGS.get(word, word) for word in (entry.built_in or "").split("_"))
    given = [f"{key} = {value}" for key, value in entry.options.items() if value is not None]
    variant = f"{function} with {', '.join(given)}" if given else function
    is_plain = entry.name == entry.built_in
    return {
        "name": entry.name,
        "label": function if is_plain else entry.name,
        "built_in": entry.built_in,
        "variant": variant if entry.built_in and (given or not is_plain) else "",
    }


def inform_captions(run: Context, studies: Sequence[Catalog]) -> None:
    """Give each figure's rule the parameter that its caption reads in Snakemake's report.

    It is no plain value, so Snakemake does not draw the figure again when it changes.
    """
    options = options_of(run.setup.config, [each.study for each in studies])
    drawn = Drawn(run.on_disk("results/claims.csv").parent, options)
    figures = {str(run.on_disk(path)) for each in studies for path in each.figures}
    for rule in run.workflow.rules:
        if figures & set(map(str, rule.output)):
            rule.set_params(drawn=drawn)
