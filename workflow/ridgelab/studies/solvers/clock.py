"""Time calls on the CPU or on a CUDA device, and describe the machine that ran them."""

import os
import platform
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from ridgelab.solvers.arrays import Array

Key = TypeVar("Key")
TimedCall = Callable[[], object]
Times = dict[str, float]  # the median `seconds` of a call, and the quartiles `q1` and `q3`

MIN_SECONDS = 0.005  # a quicker call is repeated for this long, and the mean taken


def now(device: str) -> float:
    """Read the clock, once the device has finished all the work that it was given."""
    if device == "cuda":
        import torch

        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(call: TimedCall, device: str) -> float:
    """Time one call. A short call's first run only warms the caches, and does not count."""
    start = now(device)
    call()
    if (first := now(device) - start) >= MIN_SECONDS:
        return first
    start, calls, elapsed = now(device), 0, 0.0
    while elapsed < MIN_SECONDS:
        call()
        calls, elapsed = calls + 1, now(device) - start
    return elapsed / calls


def measure(calls: Mapping[Key, TimedCall], repeats: int, device: str) -> dict[Key, Times]:
    """Time each call once in each of `repeats` rounds, going forwards and backwards in turn.

    A machine's speed drifts over seconds, so calls that are to be compared should be neighbours.
    """
    times: dict[Key, list[float]] = {key: [] for key in calls}
    for turn in range(repeats):
        for key in reversed(times) if turn % 2 else times:
            times[key].append(seconds(calls[key], device))
    return {key: _quartiles(values) for key, values in times.items()}


def _quartiles(times: Sequence[float]) -> Times:
    median, q1, q3 = (float(f"{value:.4g}") for value in np.quantile(times, [0.5, 0.25, 0.75]))
    return {"seconds": median, "q1": q1, "q3": q3}


def on_device(values: np.ndarray, device: str) -> Array:
    if device == "cpu":
        return values
    import torch

    return torch.as_tensor(values, device=device)


def timing_columns(device: str, threads: int, repeats: int) -> dict[str, int | str]:
    """Return the columns that say how a time was measured."""
    return {"repeats": repeats, "device": device, "threads": threads, "hardware": _hardware(device)}


def require_memory(size: int, device: str) -> None:
    """Refuse a job that needs more bytes than its machine has.

    `grid.py` checks only the config's limit, since it cannot know where the job will run.
    """
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if device == "cuda":
        import torch

        available = min(available, torch.cuda.mem_get_info()[0])
    if size > available:
        raise ValueError(
            f"this grid needs {size / 2**30:,.1f} GiB, "
            f"but the machine has {available / 2**30:,.1f} GiB"
        )


def _hardware(device: str) -> str:
    if device == "cuda":
        import torch

        return torch.cuda.get_device_name()
    try:
        if platform.system() == "Darwin":
            command = ["sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line.partition(":")[2].strip() for line in lines if "model name" in line)
    except (OSError, subprocess.CalledProcessError, StopIteration):
        return platform.machine()
