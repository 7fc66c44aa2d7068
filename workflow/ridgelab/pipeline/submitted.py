"""Hand a run's config to its queued jobs, as it was when they were submitted.

On a cluster's node, Snakemake reads the Snakefile and every `--configfile` again. So the run names
a copy of its own as the only config file, and keeps what it has settled beside that copy. Nothing
travels in the environment, which PBS and SGE do not pass on.
"""

import atexit
import json
import pickle
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ridgelab.pipeline import hashes

_RUNS = Path(".snakemake/ridgelab/runs")


def is_frozen(workflow: Any) -> bool:
    """True once a Snakefile that uses ridgelab as several modules has loaded the first."""
    return any(file.parent.parent == _RUNS.absolute() for file in workflow.overwrite_configfiles)


def freeze(workflow: Any) -> None:
    _RUNS.mkdir(parents=True, exist_ok=True)
    copy = Path(tempfile.mkdtemp(dir=_RUNS), "overrides.json").absolute()
    atexit.register(shutil.rmtree, copy.parent, ignore_errors=True)
    copy.write_text(json.dumps(workflow.config_settings.overwrite_config, default=str))
    workflow.config_settings.configfiles = [copy]


def save(workflow: Any, state: Any) -> None:
    _path(workflow).write_bytes(pickle.dumps(state))


def load(workflow: Any) -> Any:
    return pickle.loads(_path(workflow).read_bytes())


def _path(workflow: Any) -> Path:
    module = [workflow.modifier.namespace, workflow.modifier.modify_path("results")]
    return Path(workflow.overwrite_configfiles[0]).with_name(f"{hashes.of_value(module)}.pickle")
