"""Keep the unfinished work of a long job, so that a rerun goes on from it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ridgelab.pipeline import files


@dataclass(frozen=True)
class Resume:
    path: Path  # of a .pt file

    def save(self, state: dict[str, Any]) -> None:
        files.write(self.path, state)

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            # Such a file is a zip archive, whose checksums torch writes and does not check.
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip() is None:
                    return dict(files.read(self.path))
        except zipfile.BadZipFile:
            pass
        print(f"{self.path} is damaged, so the work starts again")
        return None
