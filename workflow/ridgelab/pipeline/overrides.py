"""Mend two faults in the way that Snakemake merges config files and `--config`."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

_NULLS = ("null", "Null", "NULL", "~", "")  # as YAML spells it


def mend(workflow: Any) -> None:
    """In place, so that users' own rules and a module's share of the config gain too."""
    settings, config = workflow.config_settings, workflow.modifier_stack[0].globals["config"]
    flags = _with_nulls(dict(settings.config))
    update_config(config, {key: value for key, value in flags.items() if key in config})
    base = [file for file in workflow.configfiles if file not in settings.configfiles]
    files = [*([] if settings.replace_workflow_config else base), *settings.configfiles]
    _restore_sections(config, [*map(load_configfile, files), flags])


def _with_nulls(value: Any) -> Any:
    """Snakemake reads every value in a nested `--config` as text."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls(item) for item in value]
    return None if value in _NULLS else value


def _restore_sections(config: dict[str, Any], layers: Sequence[Mapping[str, Any]]) -> None:
    """A section whose keys are all commented out is null, which erases those of earlier files."""
    for key in config:
        given = [layer[key] for layer in layers if key in layer]
        sections = [value for value in given if isinstance(value, Mapping)]
        if sections and None in given and isinstance(config[key], dict | None):
            merged: dict[str, Any] = {}
            for section in [*sections, config[key] or {}]:
                update_config(merged, deepcopy(section))
            config[key] = merged
        if isinstance(config[key], dict):
            _restore_sections(config[key], sections)
