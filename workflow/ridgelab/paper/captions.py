"""The captions in workflow/report are Jinja templates, which the paper and the report both fill."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from ridgelab.pipeline import files


@dataclass(frozen=True)
class Drawn:
    """What a caption can ask about its figure. A template finds it at `snakemake.params.drawn`."""

    results: Path
    options: Mapping[str, Any] = field(repr=False)  # by study: what its tables do not record

    def table(self, name: str) -> Any:
        """The DataFrame in results/<name>.csv."""
        return files.read(self.results / f"{name}.csv")

    def label(self, study: str, name: str) -> str:
        """An estimator's name in the figures, with no character that would be read as markup."""
        [label] = [e["label"] for e in self.options[study]["estimators"] if e["name"] == name]
        return re.sub(r"([^\w\s]|_)", r"\\\1", label)

    def estimators(self, study: str, names: Iterable[str]) -> str:
        *others, last = (self.label(study, name) for name in dict.fromkeys(names))
        return f"{', '.join(others)} and {last}" if others else last

    def bands(self, rows: Any, otherwise: str = "") -> str:
        """A sentence on the bands. An estimator with no replicates has the column `otherwise`."""
        replicated = rows.replicate_sd.notna()
        plain = {
            "se": "95% confidence intervals",
            "pool_sd": "± one standard deviation between independent pools",
        }
        if otherwise and rows[otherwise][~replicated].notna().any():
            exception = (
                ", or for an estimator with replicates ± one standard deviation between them"
            )
            return f"Bands are {plain[otherwise]}{exception if replicated.any() else ''}."
        return "Bands are ± one standard deviation between replicates." * bool(replicated.any())


def as_text(template: Path, drawn: Drawn) -> str:
    """One line of plain text. The environment is the one that Snakemake's report has."""
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    markup = environment.from_string(template.read_text(encoding="utf-8")).render(
        snakemake={"params": {"drawn": drawn}}
    )
    return " ".join(re.sub(r"\\(.)", r"\1", markup).split())
