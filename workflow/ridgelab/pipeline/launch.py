"""Start a run: check the config, choose the device, and pass both to jobs queued on a cluster."""

import atexit
import json
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ridgelab import gpu
from ridgelab.config import load_despite_missing_files
from ridgelab.config_files import refuse_repeated_keys, with_quotes_marked
from ridgelab.pipeline import cards, hashes, made_files
from ridgelab.pipeline.keys import Keys
from ridgelab.pipeline.profile import Profile
from ridgelab.pipeline.snakemake_internals import Workflow, logger, update_config
from ridgelab.studies.calls import Setup

_RUNS = Path(".snakemake/ridgelab/runs")  # holds a folder for each run that is in progress
_NULLS = ("null", "Null", "NULL", "~", "")  # as YAML spells it


@dataclass
class Run:
    """What all the rules of one run share."""

    workflow: Workflow
    profile: Profile
    setup: Setup
    blocked: Mapping[str, str]  # an error message for each study that lacks a user's file
    checked_results: set[str] = field(default_factory=set)  # whose stamps have been checked
    stale_files: list[str] = field(default_factory=list)  # made by an earlier config or code

    def __post_init__(self) -> None:
        self.keys = Keys(partial(made_files.outputs_at, self.workflow))


@contextmanager
def without_traceback() -> Iterator[None]:
    """End the run with only the message of a user's mistake. Snakemake would add a traceback."""
    try:
        yield
    except (ValueError, OSError) as error:
        sys.exit(str(error))


@without_traceback()
def launch(snakemake_workflow: object, config: dict[str, Any]) -> Run:
    """Prepare a run from a Snakefile's `workflow` and `config`, before any rule is read."""
    workflow = Workflow(snakemake_workflow)
    profile = Profile(workflow)
    if not workflow.is_main_process:
        values, setup, blocked = pickle.loads(_file_for_queued_jobs(workflow).read_bytes())
        config.clear()
        config.update(values)
        return Run(workflow, profile, setup, blocked)

    profile.warn_if_replaced()
    files = workflow.config_files
    if not _config_is_frozen(workflow):
        for file in files:
            refuse_repeated_keys(file)
        _correct_nulls(workflow)
        _freeze_config(workflow)
    folders = [Path.cwd(), *(file.parent for file in files), workflow.starting_folder]
    values = with_quotes_marked(config, files)
    checked, blocked = load_despite_missing_files(values, list(dict.fromkeys(folders)))
    config.update(figures=dict(checked.figures), custom=checked.custom)  # for users' own rules

    device: str = checked.device
    if device == "auto":  # on a cluster, ask the profile: the login node may have no GPU
        has_gpu = _has_usable_card() if profile.has_gpus is None else profile.has_gpus
        device = "cuda" if has_gpu else "cpu"
    logger.info(f"Device: {device}")
    setup = Setup(checked, device, on_cluster=profile.has_gpus is not None)
    _file_for_queued_jobs(workflow).write_bytes(pickle.dumps((config, setup, blocked)))
    return Run(workflow, profile, setup, blocked)


# The device


def _has_usable_card() -> bool:
    if (found := cards.probe_in_subprocess()).fault:
        logger.warning(f"Using the CPU, since {found.fault}")
    return found.cards > 0


def refuse_missing_hardware(run: Run) -> None:
    """Stop a run that needs a GPU and has none. Call this just before the first job.

    A dry run never gets that far, so it can plan a run for another machine.
    """
    config, device = run.setup.config, run.setup.device
    if config.backend == "triton" and device == "cpu" and os.getenv("TRITON_INTERPRET") != "1":
        sys.exit(
            "config.backend: triton needs a GPU, and the device is cpu; use auto, or set "
            "TRITON_INTERPRET=1 to try the kernels slowly on a small grid"
        )
    devices = {"device": device}
    for study, section in config.sections.items():  # a study may have a `device` of its own
        devices[f"{study}.device"] = getattr(section, "device", "")
    asking = [key for key, value in devices.items() if value == "cuda"]
    if asking and run.workflow.runs_jobs_here and not (found := cards.probe_in_subprocess()).cards:
        sys.exit(
            f"config.{asking[0]}: cuda is asked for, but {gpu.why_not(found)} "
            "Run this where a GPU works, or use auto or cpu."
        )


# Null values in the config


def _correct_nulls(workflow: Workflow) -> None:
    """Correct two ways in which Snakemake mishandles null when it merges the config.

    The outermost `config` is changed in place, so users' own rules see the corrections too.
    """
    config = workflow.root_config
    flags = {key: _parse_nulls(value) for key, value in workflow.config_flags.items()}
    update_config(config, {key: value for key, value in flags.items() if key in config})
    _restore_sections(config, [*workflow.read_config_files(), flags])


def _parse_nulls(value: object) -> object:
    """Turn the text "null" into None. Snakemake reads each value of a nested `--config` as text."""
    if isinstance(value, Mapping):
        return {key: _parse_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_parse_nulls(item) for item in value]
    return None if value in _NULLS else value


def _restore_sections(config: dict[str, Any], layers: Sequence[Mapping[str, object]]) -> None:
    """Put back the sections that a null in a later config file has erased.

    A section whose keys are all commented out is null, and should change nothing. `layers` holds
    each file's values, in the order of merging.
    """
    for key in config:
        given = [layer[key] for layer in layers if key in layer]
        sections = [value for value in given if isinstance(value, Mapping)]
        if sections and None in given and isinstance(config[key], dict | None):
            merged: dict[str, object] = {}
            for section in [*sections, config[key] or {}]:
                update_config(merged, deepcopy(section))
            config[key] = merged
        if isinstance(config[key], dict):
            _restore_sections(config[key], sections)


# The config of queued jobs
#
# On a cluster's node, Snakemake reads the Snakefile and every `--configfile` again, and the user
# may have edited those files since the run began. So jobs are pointed to a private copy, and the
# checked config is stored beside that copy. The environment cannot carry it, because PBS and SGE
# do not pass the environment on.


def _freeze_config(workflow: Workflow) -> None:
    """Give queued jobs a private copy of the config's overrides, which lasts as long as the run."""
    _RUNS.mkdir(parents=True, exist_ok=True)
    copy = Path(tempfile.mkdtemp(dir=_RUNS), "overrides.json").absolute()
    atexit.register(shutil.rmtree, copy.parent, ignore_errors=True)
    copy.write_text(json.dumps(workflow.config_overrides, default=str))
    workflow.config_files_of_jobs = [copy]


def _config_is_frozen(workflow: Workflow) -> bool:
    """Tell whether the copy exists already, as when a Snakefile uses ridgelab as two modules."""
    return any(file.parent.parent == _RUNS.absolute() for file in workflow.config_files_of_jobs)


def _file_for_queued_jobs(workflow: Workflow) -> Path:
    """Name the file that holds the checked config. Each module has its own."""
    module = hashes.of_value([workflow.module_name, str(workflow.on_disk("results"))])
    return workflow.config_files_of_jobs[0].with_name(f"{module}.pickle")
