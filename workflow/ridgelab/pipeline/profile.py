"""What a cluster's profile says of GPU jobs and timing jobs.

It says so in `default-resources`, since any `--config` flag would discard a profile's config. There
`gpu_X` is the resource X of a job on a card, and `timing_X` that of a job that measures time.
`max_runtime` is the most minutes that a job may ask for.
"""

import math
import os
import sys
from collections.abc import Callable
from typing import Any

from snakemake.logging import logger

_RENAMED = {"partition": "slurm_partition"}
_SET_BY_RULES = ("mem_mb", "runtime")
_LIMITS = ("max_runtime", "gpu_max_runtime")


class Profile:
    def __init__(self, workflow: Any) -> None:
        defaults = workflow.resource_settings.default_resources or {}
        if "gpu_model" in defaults and defaults["gpu_model"].raw is not None:
            # Under its own name, the Slurm plugin would ask for that card with every job.
            defaults["gpu_gpu_model"] = _unquoted(defaults["gpu_model"])
            defaults["gpu_model"] = None
        self._given = {name: value for name, value in defaults.items() if value.raw is not None}
        for name in [f"{kind}_{name}" for kind in ("gpu", "timing") for name in _SET_BY_RULES]:
            if name in self._given:
                raise ValueError(f"the profile's {name} cannot be used: use set-resources")
        self._max_minutes = {name: self._minutes(name) for name in _LIMITS if name in self._given}

    def warn_if_replaced(self) -> None:
        """Snakemake lets a `--default-resources` flag replace all of a profile's, in silence."""
        has_profile = _has_flag("--profile", "--workflow-profile") or os.getenv("SNAKEMAKE_PROFILE")
        if has_profile and _has_flag("--default-res") and self.has_gpus is None:
            logger.warning(
                "--default-resources replaces all the default-resources of the profile, so any "
                "gpu_partition, gpu_queue or max_runtime there is ignored, and its GPUs are not "
                "used. Put your values in the profile, or repeat the profile's in the flag."
            )

    def max_minutes(self, on_card: bool) -> float:
        """The longest time that a job may ask for."""
        general = self._max_minutes.get("max_runtime", math.inf)
        return self._max_minutes.get("gpu_max_runtime", general) if on_card else general

    @property
    def has_gpus(self) -> bool | None:
        """None if it does not say, as in a run on one machine."""
        entries = [name for name in self._given if name.startswith("gpu_")]
        places = [name for name in entries if name in ("gpu_partition", "gpu_queue")]
        return any(map(self._is_set, places or entries)) if entries else None

    def resources(self, gpu: Callable[[Any], int] | None, timing: bool) -> dict[str, Any]:
        """For a rule. `gpu` gives the cards of a job, and is None if none of its jobs has one."""
        found: dict[str, Any] = {}
        if gpu:
            found = self._entries("gpu_")
            if "gres" not in found:  # a site that takes --gres may refuse --gpus
                found["gpu"] = gpu
        if timing:
            found |= self._entries("timing_")
            site = found.get("slurm_extra") or self._entries("").get("slurm_extra")
            found["slurm_extra"] = lambda wildcards, **job: (
                f"{site(wildcards, **job)} --exclusive" if site else "--exclusive"
            )
        return found

    def _entries(self, prefix: str) -> dict[str, Callable[..., Any]]:
        found = {}
        for full_name, resource in self._given.items():
            if full_name.startswith(prefix) and self._is_set(full_name):
                name = full_name.removeprefix(prefix)
                found[_RENAMED.get(name, name)] = _evaluator(resource)
        return found

    def _minutes(self, name: str) -> float:
        if not self._is_set(name):
            return math.inf
        if not (text := _unquoted(self._given[name])).isdecimal() or not int(text):
            raise ValueError(
                f"the profile's {name} must be a number of minutes or none, not {text}"
            )
        return int(text)

    def _is_set(self, name: str) -> bool:
        return _unquoted(self._given[name]).lower() not in ("none", "")


def _has_flag(*starts: str) -> bool:
    return any(word.startswith(starts) for word in sys.argv)


def _unquoted(resource: Any) -> str:
    return str(resource.raw).strip("'\"")


def _evaluator(resource: Any) -> Callable[..., Any]:
    """A profile's value may be an expression, such as one in the job's `attempt`."""
    return lambda wildcards, **job: resource.evaluate(wildcards, **job).value
