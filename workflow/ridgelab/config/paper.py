"""The `paper` section."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, PrivateAttr, ValidationInfo, model_validator

from ridgelab.config.fields import Distinct, Section, search_folders

_LONGEST = 500


def _line(value: Any) -> str:
    """A title may be folded over several lines of YAML."""
    if type(value) not in (str, int):
        raise ValueError(f"YAML reads this as {value!r}, and not as text: put it in quotes")
    line = " ".join(str(value).split())
    if not 0 < len(line) <= _LONGEST:
        raise ValueError(f"must have 1 to {_LONGEST} characters, and has {len(line):,}")
    return line


def _typst_file(name: str) -> str:
    if not name.endswith(".typ"):
        raise ValueError(f"a section is a Typst file, whose name ends in .typ; got {name!r}")
    return name


_Line = Annotated[str, BeforeValidator(_line)]


class Paper(Section):
    title: _Line = "Linear regression: what it predicts and what it costs"
    authors: list[_Line] = []
    # These are not looked for until the paper is asked for.
    sections: Annotated[list[Annotated[str, AfterValidator(_typst_file)]], Distinct] = []
    _folders: tuple[Path, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _remember_folders(self, info: ValidationInfo) -> Self:
        if self.sections and not self._folders:
            self._folders = tuple(search_folders(info))
        return self

    @property
    def folders(self) -> tuple[Path, ...]:
        """Where the sections, and the files that they use, are looked for."""
        return self._folders
