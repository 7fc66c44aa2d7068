"""Typeset the paper from the tables and figures."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import typst

from ridgelab.pipeline import files


def typeset(
    studies: Sequence[str], paths: Sequence[str], results: Sequence[Any], text: Path, captions: Path
) -> bytes:
    """The PDF. `paths` are where the text looks for `results`.

    Typst reads below one root only, so all that it needs is gathered in one.
    """
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copytree(text, root / "paper")
        shutil.copytree(captions, root / "report")
        for path, content in zip(paths, results, strict=True):
            files.write(root / path, content)
        return typst.compile(
            str(root / "paper" / "main.typ"),
            root=folder,
            sys_inputs={"studies": json.dumps(studies)},
            ignore_system_fonts=True,
        )
