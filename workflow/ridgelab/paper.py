"""Typeset the paper from the tables and figures."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import typst

from ridgelab import files


def typeset(
    studies: Sequence[str], results: Mapping[str, Any], text: Path, captions: Path
) -> bytes:
    """The PDF. Typst reads below one root only, so all that it needs is gathered in one."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        shutil.copytree(text, root / "paper")
        shutil.copytree(captions, root / "report")
        for path, content in results.items():
            files.write(root / path, content)
        return typst.compile(
            str(root / "paper" / "main.typ"),
            root=folder,
            sys_inputs={"studies": json.dumps(studies)},
            ignore_system_fonts=True,
        )
