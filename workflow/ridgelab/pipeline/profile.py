"""Read what a cluster's profile says about GPU jobs, timing jobs and time limits.

These settings are entries of the profile's `default-resources`:

    gpu_X         the value of the resource X for a job that uses a GPU
    timing_X      the value of the resource X for a job that measures time
    max_runtime   the most minutes that a job may ask for

They are not in the profile's `config`, because Snakemake discards that on any `--config` flag.
"""

import math
import os
import sys
from collections.abc import Callable

from ridgelab.pipeline.snakemake_internals import Wildcards, Workflow, logger

Resources = dict[str, Callable[..., str | int]]  # for each resource, a function of the job

_RENAMED = {"partition": "slurm_partition"}
_SET_BY_RULES = ("mem_mb", "runtime")
_LIMITS = ("max_runtime", "gpu_max_runtime")


class Profile:
    """The settings of the run's profile. A run on one machine usually has none."""

    def __init__(self, workflow: Workflow) -> None:
        if model := workflow.default_resources().get("gpu_model"):
            # Under its own name, the Slurm plugin would ask for that GPU with every job.
            workflow.set_default_resource("gpu_gpu_model", model.text)
            workflow.set_default_resource("gpu_model", None)
        self._given = workflow.default_resources()
        for name in [f"{kind}_{name}" for kind in ("gpu", "timing") for name in _SET_BY_RULES]:
            if name in self._given:
                raise ValueError(f"the profile's {name} cannot be used: use set-resources")
        self._max_minutes = {name: self._minutes(name) for name in _LIMITS if name in self._given}

    def warn_if_replaced(self) -> None:
        """Warn if a `--default-resources` flag has replaced the profile's settings.

        Snakemake drops all of them in that case, and says nothing.
        """
        has_profile = _has_flag("--profile", "--workflow-profile") or os.getenv("SNAKEMAKE_PROFILE")
        if has_profile and _has_flag("--default-res") and self.has_gpus is None:
            logger.warning(
                "--default-resources replaces all the default-resources of the profile, so any "
                "gpu_partition, gpu_queue or max_runtime there is ignored, and its GPUs are not "
                "used. Put your values in the profile, or repeat the profile's in the flag."
            )

    def max_minutes(self, on_card: bool) -> float:
        """Give the longest time that a job may ask for, which is infinite if there is no limit."""
        general = self._max_minutes.get("max_runtime", math.inf)
        return self._max_minutes.get("gpu_max_runtime", general) if on_card else general

    @property
    def has_gpus(self) -> bool | None:
        """Whether the cluster has GPUs, or None if the profile has no `gpu_` setting at all."""
        entries = [name for name in self._given if name.startswith("gpu_")]
        queues = [name for name in entries if name in ("gpu_partition", "gpu_queue")]
        return any(map(self._is_set, queues or entries)) if entries else None

    def gpu_resources(self, count: Callable[[Wildcards], int]) -> Resources:
        """Give the resources of a rule whose jobs use GPUs. `count` says how many a job needs."""
        found = self._with_prefix("gpu_")
        # A site that takes --gres may refuse --gpus.
        return found if "gres" in found else found | {"gpu": count}

    def add_timing_resources(self, resources: Resources) -> Resources:
        """Add the resources of a rule that measures time, which asks Slurm for a whole node."""
        found = resources | self._with_prefix("timing_")
        site_flags = found.get("slurm_extra") or self._with_prefix("").get("slurm_extra")
        found["slurm_extra"] = lambda wildcards, **job: (
            f"{site_flags(wildcards, **job)} --exclusive" if site_flags else "--exclusive"
        )
        return found

    def _with_prefix(self, prefix: str) -> Resources:
        """Collect the settings whose names start with `prefix`, under the rest of their names."""
        found: Resources = {}
        for full_name, resource in self._given.items():
            if full_name.startswith(prefix) and self._is_set(full_name):
                name = full_name.removeprefix(prefix)
                found[_RENAMED.get(name, name)] = resource.evaluate
        return found

    def _minutes(self, name: str) -> float:
        if not self._is_set(name):
            return math.inf
        if not (text := self._given[name].text).isdecimal() or not int(text):
            raise ValueError(
                f"the profile's {name} must be a number of minutes or none, not {text}"
            )
        return int(text)

    def _is_set(self, name: str) -> bool:
        return self._given[name].text.lower() not in ("none", "")


def _has_flag(*starts: str) -> bool:
    return any(word.startswith(starts) for word in sys.argv)
