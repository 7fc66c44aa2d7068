"""Carry out one job of a run."""

import gc
import os
import platform
import subprocess
import sys
import time
import traceback
from collections.abc import Mapping
from contextlib import nullcontext
from importlib import metadata
from pathlib import Path
from typing import Any

from ridgelab import __version__, cards, files, gpu
from ridgelab.jobs import Job, Output, Study, map_leaves
from ridgelab.run import WORKFLOW, Run
from ridgelab.sources import Code

_THREAD_LIMITS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
_PACKAGES = (
    "snakemake",
    "torch",
    "triton",
    "numba",
    "numpy",
    "scipy",
    "pandas",
    "matplotlib",
    "seaborn",
)


def main(path: str, threads: int) -> None:
    """Make `path` on at most `threads` threads. Call this before NumPy or torch is imported."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for limit in _THREAD_LIMITS:
        os.environ[f"{limit}_THREADS"] = str(min(threads, cores or 1))
    # Importing torch makes a million objects. To sweep them again and again, and once more at
    # exit, would take a third of a short job.
    gc.set_threshold(100_000)
    started = time.monotonic()
    try:
        run = Run.frozen()
        job = _find(run, path)
        with cards.own_card() if job.device == "cuda" else nullcontext():
            gpu.require(job.device or "cpu")
            _execute(run, job)
    except (ValueError, OSError) as error:
        sys.exit(f"Error while making {path}:\n  {error}{_place_in_user_code(error)}")
    except KeyboardInterrupt:
        sys.exit(f"Interrupted while making {path}")
    gc.freeze()
    print(f"Made {path} in {time.monotonic() - started:.1f} s")


def _find(run: Run, path: str) -> Job:
    name = Path(path).name
    for job in run.jobs():
        # Names first, since a key takes a read of every file that the job depends on.
        if (job.files or job.template.endswith(name)) and job.path == path:
            return job
    raise ValueError("its code or its input changed after the run began: run snakemake again")


def _execute(run: Run, job: Job) -> None:
    arguments = map_leaves(job.arguments, _content)
    if job.device:
        arguments["device"] = job.device
    resume = Path(job.path).with_stem("unfinished")
    if job.resumable:
        arguments["resume"] = resume
    result = Code(job.function).load()(**arguments)
    if not job.files:
        files.write(Path(job.path), result)
        resume.unlink(missing_ok=True)
        return
    for path in map(Path, job.files):
        name = path.stem if path.suffix == ".csv" else path.suffix
        files.write(path, result[name] if isinstance(result, Mapping) else result)
    for study in run.studies.values():
        if job is study.summary:
            files.write(Path("results", study.name, "provenance.json"), _provenance(run, study))
            _replace_stamps(Path(run.device_stamp(study.name)), b"")
    _replace_stamps(Path(job.path), job.stamp())


def _replace_stamps(path: Path, content: bytes) -> None:
    for other in path.parent.glob("*"):
        other.unlink()
    files.write(path, content)


def _content(argument: Any) -> Any:
    if isinstance(argument, Job | Output):
        return files.read(Path(argument.path))
    return argument.load() if isinstance(argument, Code) else argument


def _provenance(run: Run, study: Study) -> dict[str, Any]:
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    return {
        "config": run.config.model_dump(mode="json"),
        "device": "cuda" if "cuda" in study.devices else "cpu",
        "platform": platform.platform(),
        "versions": {
            "python": platform.python_version(),
            "ridgelab": __version__,
            **{name: installed.get(name) for name in _PACKAGES},
        },
        "commit": _commit(),
    }


def _commit() -> str | None:
    """The checkout's commit, with `-dirty` if it has been edited; None outside a checkout."""
    if not (WORKFLOW.parent / ".git").exists():
        return None
    git = ["git", "-C", str(WORKFLOW.parent), "--no-optional-locks"]
    try:
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        edits = subprocess.check_output([*git, "status", "--porcelain", "workflow", "config.yaml"])
    except (OSError, subprocess.CalledProcessError):
        return None
    return commit + "-dirty" * bool(edits)


def _place_in_user_code(error: BaseException) -> str:
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals["__name__"].startswith("ridgelab_user_"):
            return f"\n  at {frame.f_code.co_filename}, line {line}"
    return ""
