"""Read and write results, each in the format that its suffix names."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

_NAME_COLUMNS = ("estimator", "other", "distribution", "solver", "name")
# A spreadsheet would run text that starts with one of these signs as a formula. Apostrophes before
# the sign count too, so that adding one can always be undone. workflow/paper/lib.typ undoes it too.
_FORMULA = re.compile("'*[-=+@]").match


def read(path: Path) -> Any:
    """Read a DataFrame (.csv), an array (.npy), a checkpoint (.pt), or else bytes."""
    match path.suffix:
        case ".csv":
            import pandas as pd

            # Names such as "007" and "1e3" stay text. The exception is the fit to a user's table,
            # whose columns hold numbers even if one is headed "name".
            text = {} if path.match("table[=_]*fitted.csv") else dict.fromkeys(_NAME_COLUMNS, str)
            # Only an empty cell is missing: "NA" and "null" can be names.
            table = pd.read_csv(
                path, dtype=text, keep_default_na=False, na_values=[""], **exact_floats()
            )
            return _with_text_mapped(table, without_apostrophe)
        case ".npy":
            import numpy as np

            return np.load(path)
        case ".pt":
            import torch

            return torch.load(path, map_location="cpu", weights_only=True)
    return path.read_bytes()


def write(path: Path, value: object) -> None:
    """Write all of `value` or nothing: an interrupted write leaves `path` as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            _dump(value, path.suffix, stream)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def exact_floats() -> dict[str, str]:
    """Give the options with which `pandas.read_csv` reads every float exactly."""
    import pandas as pd

    is_default = [int(part) for part in pd.__version__.split(".")[:2]] >= [3, 1]
    return {} if is_default else {"float_precision": "round_trip"}


def with_apostrophe(text: str) -> str:
    """Keep a spreadsheet from taking a cell's text for a formula."""
    return f"'{text}" if _FORMULA(text) else text


def without_apostrophe(text: str) -> str:
    """Undo `with_apostrophe`."""
    return text.removeprefix("'") if _FORMULA(text) else text


def _with_text_mapped(table: Any, change: Callable[[str], str]) -> Any:
    """Copy a DataFrame, and apply `change` to its column names and to its cells of text."""
    table = table.rename(columns=lambda name: change(name) if isinstance(name, str) else name)
    for place in (place for place, dtype in enumerate(table.dtypes) if dtype.kind == "O"):
        cells = table.iloc[:, place].tolist()
        changed = [change(cell) if isinstance(cell, str) else cell for cell in cells]
        if changed != cells:
            table.isetitem(place, changed)
    return table


def _dump(value: Any, suffix: str, stream: BinaryIO) -> None:
    match suffix:
        case _ if isinstance(value, bytes):
            stream.write(value)
        case ".csv":
            table = _with_text_mapped(value, with_apostrophe)
            table.to_csv(stream, index=False, lineterminator="\n")
        case ".json":
            stream.write(json.dumps(value, indent=2).encode() + b"\n")
        case ".npy":
            import numpy as np

            np.save(stream, value)
        case ".pt":
            import torch

            torch.save(value, stream)
        case _:
            raise ValueError(f"no format is known for {suffix!r} files")
