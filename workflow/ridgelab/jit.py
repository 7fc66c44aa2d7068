"""Compile kernels with numba."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba

from ridgelab.sources import Code


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, without the GIL, and cached on disk where there is a place to write."""

    def compile_(function: Callable[..., Any]) -> Any:
        settings = {"nogil": True, "error_model": "numpy", **options}
        # numba checks its cache against the kernel's own file, and would miss an edit to a helper
        # in another. It names the cache after the function, so the name takes a hash of them all.
        if function.__module__.startswith("ridgelab."):
            function.__qualname__ += f"_{_source_hash(function.__module__)}"
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return numba.njit(**settings)(function)

    return compile_


@cache
def _source_hash(module: str) -> int:
    return zlib.crc32(str(Code(f"{module.removeprefix('ridgelab.')}:").fingerprint()).encode())
