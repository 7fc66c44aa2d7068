"""Read a `.pt` file safely, and detect damage without a checksum file beside it."""

import io
import os
import zipfile
from pathlib import Path
from typing import Any


class DamagedError(ValueError):
    """The file is not as torch wrote it, or holds more than tensors and plain values."""


def load(path: str | os.PathLike[str]) -> Any:
    """Load the file's content onto the CPU. This runs no code from the file.

    The file is a zip archive. Torch does not check its checksums, and fills a tensor with
    arbitrary numbers if the archive's index is damaged. So `zipfile`, which does check, copies
    each entry to a new archive, and torch reads that.
    """
    import torch  # not at the top: a job must set its thread limits before torch loads

    checked = io.BytesIO()
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive, zipfile.ZipFile(checked, "w") as copy:
                for entry in archive.infolist():
                    copy.writestr(entry.filename, archive.read(entry))
            checked.seek(0)
            return torch.load(checked, map_location="cpu", weights_only=True)
        except MemoryError:
            raise
        except Exception as error:  # of a dozen kinds, by where the damage is
            raise DamagedError(f"{path} is damaged") from error


def map_into_memory(path: Path) -> Any:
    """Open a file that is known to be whole. Each tensor is read from disk only when it is used."""
    import torch

    return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
