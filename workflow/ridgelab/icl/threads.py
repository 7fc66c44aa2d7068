"""Spread code that releases the GIL over torch's own threads."""

import ctypes
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch

_WORK_PER_THREAD = 2_000_000  # multiplications that are worth waking a thread for
_SLICES_PER_THREAD = 4
_Body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# After each torch call its OpenMP workers spin for some milliseconds. Other threads would have to
# compete with them, at half the speed, so the kernels borrow those workers where they can.
_openmp = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def in_slices(kernel: Callable[[int, int], None], count: int, multiple: int, work: int) -> None:
    """Call `kernel(start, stop)` over `range(count)`, on as many threads as torch may use.

    Each `start` is a multiple of `multiple`. `work` is the total number of multiplications.
    """
    threads = min(torch.get_num_threads(), work // _WORK_PER_THREAD)
    if threads <= 1:
        kernel(0, count)
        return
    step = multiple * math.ceil(count / (multiple * threads * _SLICES_PER_THREAD))
    starts = iter(range(0, count, step))
    errors: list[BaseException] = []

    def take_slices(_: object) -> None:
        try:
            for start in starts:
                if not errors:
                    kernel(start, min(start + step, count))
        except BaseException as error:  # ctypes would swallow it, Ctrl-C too
            errors.append(error)

    if _openmp:
        _openmp(_Body(take_slices), None, threads, 0)
    else:
        with ThreadPoolExecutor(threads) as executor:
            executor.map(take_slices, range(threads))
    if errors:
        raise errors[0]
