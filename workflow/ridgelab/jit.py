"""Compile kernels with numba."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba


def jit(**options: object) -> Callable[[Callable[..., object]], Any]:
    """Like `numba.njit`, but release the GIL, and cache on disk if a folder is writable."""

    def compile_(function: Callable[..., object]) -> Any:
        settings = {"nogil": True, "error_model": "numpy", **options}
        # numba checks its cache against the kernel's own file, and would miss an edit to a helper
        # in another. It names the cache after the function, so the name takes a hash of every file
        # that could hold a helper.
        if function.__module__.startswith("ridgelab."):
            function.__qualname__ += f"_{_source_hash(function.__module__.split('.')[1])}"
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return numba.njit(**settings)(function)

    return compile_


@cache
def _source_hash(subpackage: str) -> int:
    here = Path(__file__)
    files = [here, *sorted((here.parent / subpackage).rglob("*.py"))]
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
