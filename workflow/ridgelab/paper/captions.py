"""Fill in the figures' captions. They are Jinja templates, in workflow/report.

The paper and Snakemake's report use the same templates.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from ridgelab import files

if TYPE_CHECKING:  # every run loads this module, so it must not import pandas
    from pandas import DataFrame

Options = Mapping[str, Mapping[str, Any]]  # for each study, what its `for_paper` gives


@dataclass(frozen=True)
class CaptionData:
    """The tables and settings that a caption may read, as `snakemake.params.data`."""

    results: Path  # the folder
    options: Options = field(repr=False)

    def table(self, name: str) -> "DataFrame":
        """Read results/<name>.csv."""
        return files.read(self.results / f"{name}.csv")

    def label(self, study: str, name: str) -> str:
        """Give an estimator's name as the figures show it, with any markup escaped."""
        [label] = [e["label"] for e in self.options[study]["estimators"] if e["name"] == name]
        return re.sub(r"([^\w\s]|_)", r"\\\1", label)

    def estimators(self, study: str, names: Iterable[str]) -> str:
        """List estimators' labels in words, as in "ridge, dMMSE and lasso"."""
        *others, last = (self.label(study, name) for name in dict.fromkeys(names))
        return f"{', '.join(others)} and {last}" if others else last

    def bands(self, rows: "DataFrame", otherwise: str = "") -> str:
        """Write a sentence that says what the shaded bands show.

        For an estimator with replicates, the band is their spread. For any other, it comes from
        the column that `otherwise` names.
        """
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


def as_text(template: Path, data: CaptionData) -> str:
    """Fill in a template as Snakemake's report does, and return one line of plain text."""
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    markup = environment.from_string(template.read_text(encoding="utf-8")).render(
        snakemake={"params": {"data": data}}
    )
    return " ".join(re.sub(r"\\(.)", r"\1", markup).split())
