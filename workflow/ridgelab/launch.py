"""What the Snakefile does before the first job and after the last."""

import csv
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod

from ridgelab import cards, gpu
from ridgelab.config.load import refuse_repeated_keys
from ridgelab.run import WORKFLOW, Run


def prepare(workflow: Any, values: Mapping[str, Any]) -> Run:
    """Validate the config and settle the device. On a cluster's node, take both as submitted."""
    # Not `params`, or moving the folder or the environment would make every result stale.
    in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    os.environ["RIDGELAB_PYTHON"] = "python" if in_conda else sys.executable
    os.environ["RIDGELAB_JOB"] = str(WORKFLOW / "job.py")
    if workflow.remote_exec:
        return Run.frozen()
    configs = [Path(file).resolve() for file in workflow.configfiles]
    folders = [Path.cwd(), *(file.parent for file in configs), Path(workflow.workdir_init)]
    device = values.get("device", "auto")
    # A login node says nothing about a cluster's GPUs. The profile does, and in a resource,
    # since any --config flag would discard a profile's config.
    partition = profile_resource(workflow, "gpu_partition")
    if device == "auto":
        device = "cuda" if (_has_usable_card() if partition is None else partition) else "cpu"
    local = partition is None and not workflow.non_local_exec
    run = Run(values, [str(folder) for folder in dict.fromkeys(folders)], device, local)
    try:
        for file in configs:
            refuse_repeated_keys(file)
        _ = [job.key for job in run.jobs()]  # reads every file that a job depends on
    except ValueError as error:
        sys.exit(str(error))  # snakemake would print a traceback with any exception
    _drop_false_stamps(run)
    if _needs_own_cards(workflow, run):
        cards.offer(cards.probe_apart().cards)
    run.freeze()
    return run


def _needs_own_cards(workflow: Any, run: Run) -> bool:
    return "cuda" in (run.device, run.config.solvers.device) and not workflow.non_local_exec


def _has_usable_card() -> bool:
    if (found := cards.probe_apart()).fault:
        logger.warning(f"Using the CPU, since {found.fault}")
    return found.cards > 0


def _drop_false_stamps(run: Run) -> None:
    """Git can put back the files of another config, and leave this one's untracked stamp."""
    for job in run.jobs():
        if job.files and (stamp := Path(job.path)).exists() and stamp.read_bytes() != job.stamp():
            logger.info(
                f"The files of {job.rule} are not the ones that it made, so count as stale."
            )
            stamp.unlink()


def profile_resource(workflow: Any, name: str) -> str | None:
    """The value of one of `default-resources`: empty if it is `none`, None if it is not there."""
    resource = (workflow.resource_settings.default_resources or {}).get(name)
    if resource is None:
        return None
    value = str(resource.raw).strip("'\"")
    return "" if value.lower() == "none" else value


def announce(workflow: Any, run: Run) -> None:
    """Before the first job: refuse hardware that is not there, and say what is used."""
    config = run.config
    if config.backend == "triton" and run.device == "cpu" and os.getenv("TRITON_INTERPRET") != "1":
        sys.exit(
            "config.backend: triton needs a GPU, and the device is cpu; use auto, or set "
            "TRITON_INTERPRET=1 to try the kernels slowly on a small grid"
        )
    if _needs_own_cards(workflow, run) and not (found := cards.probe_apart()).cards:
        key = "device" if run.device == "cuda" else "solvers.device"
        sys.exit(
            f"config.{key}: cuda is asked for, but {gpu.why_not(found)} "
            "Run this where a GPU works, or use auto or cpu."
        )
    logger.info(f"Device: {run.device}")


def report_claims(run: Run) -> None:
    """Say how the claims of every study with up-to-date tables came out."""
    for name, study in run.studies.items():
        if not Path(study.summary.path).exists():
            continue
        with Path(study.table("claims").path).open(encoding="utf-8") as stream:
            claims = list(csv.DictReader(stream))
        failed = [claim for claim in claims if claim["holds"] != "True"]
        logger.info(f"{name}: {len(claims) - len(failed)} of {len(claims)} claims hold")
        for claim in failed:
            logger.warning(
                "  CLAIM FAILED, {id} ({kind}): {claim}\n"
                "    expected {expected}, measured {measured}, tolerance {tolerance}".format(
                    **claim
                )
            )
