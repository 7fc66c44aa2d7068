"""The software that made a study's tables."""

import platform
import subprocess
from importlib import metadata
from typing import Any

from ridgelab import __version__
from ridgelab.run import WORKFLOW

_PACKAGES = "snakemake torch triton numba numpy scipy pandas matplotlib"


def software() -> dict[str, Any]:
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    return {
        "platform": platform.platform(),
        "versions": {
            "python": platform.python_version(),
            "ridgelab": __version__,
            **{name: installed.get(name) for name in _PACKAGES.split()},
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
