"""Before the rules are read: check the config, and settle the device."""

import os
import sys
import traceback
from pathlib import Path
from typing import Any

from snakemake.api import WorkflowApi
from snakemake.logging import logger

from ridgelab import gpu
from ridgelab.config import load_despite_missing_files, refuse_repeated_keys
from ridgelab.pipeline import cards, overrides, submitted
from ridgelab.pipeline.context import Context, without_traceback
from ridgelab.pipeline.profile import Profile
from ridgelab.studies.calls import Setup


@without_traceback()
def launch(workflow: Any, config: dict[str, Any]) -> Context:
    """A process that Snakemake has started for one job takes all this from the main one."""
    profile = Profile(workflow)
    if not workflow.is_main_process:
        values, setup, faults = submitted.load(workflow)
        config.clear()
        config.update(values)
        return Context(workflow, setup, faults, profile)

    profile.warn_if_replaced()
    files = [Path(file).resolve() for file in workflow.configfiles]
    if not submitted.is_frozen(workflow):
        for file in files:
            refuse_repeated_keys(file)
        overrides.mend(workflow)
        submitted.freeze(workflow)
    folders = [Path.cwd(), *(file.parent for file in files), _starting_folder()]
    checked, faults = load_despite_missing_files(config, list(dict.fromkeys(folders)))
    config.update(figures=dict(checked.figures), custom=checked.custom)  # for users' own rules

    device: str = checked.device
    if device == "auto":  # a login node says nothing about a cluster's GPUs, so the profile does
        has_gpu = _has_usable_card() if profile.has_gpus is None else profile.has_gpus
        device = "cuda" if has_gpu else "cpu"
    logger.info(f"Device: {device}")
    setup = Setup(checked, device, on_cluster=profile.has_gpus is not None)
    submitted.save(workflow, (config, setup, faults))
    return Context(workflow, setup, faults, profile)


def refuse_missing_hardware(run: Context) -> None:
    """Before the first job. A dry run does not get here, so can plan for another machine."""
    config, device = run.setup.config, run.setup.device
    if config.backend == "triton" and device == "cpu" and os.getenv("TRITON_INTERPRET") != "1":
        sys.exit(
            "config.backend: triton needs a GPU, and the device is cpu; use auto, or set "
            "TRITON_INTERPRET=1 to try the kernels slowly on a small grid"
        )
    needs_card = "cuda" in (device, config.sections["solvers"].device) and run.workflow.local_exec
    if needs_card and not (found := cards.probe_in_subprocess()).cards:
        key = "device" if device == "cuda" else "solvers.device"
        sys.exit(
            f"config.{key}: cuda is asked for, but {gpu.why_not(found)} "
            "Run this where a GPU works, or use auto or cpu."
        )


def _has_usable_card() -> bool:
    if (found := cards.probe_in_subprocess()).fault:
        logger.warning(f"Using the CPU, since {found.fault}")
    return found.cards > 0


def _starting_folder() -> Path:
    """Where `snakemake` was started. After `--directory`, only the Snakefile's caller knows."""
    for frame, _ in traceback.walk_stack(None):
        if isinstance(caller := frame.f_locals.get("self"), WorkflowApi):
            return Path(caller._workdir_handler.olddir or Path.cwd())
    return Path.cwd()
