"""Find out whether a rule makes a file that the config names, so that the rule can run first."""

import os
from pathlib import Path

from ridgelab.pipeline.snakemake_internals import Rule, Workflow


def outputs_at(workflow: Workflow, path: Path) -> list[str]:
    """List the rules' outputs that make up an absolute `path`, spelled as the rules spell them.

    That is the file itself, or a `directory(...)` around it, or else any outputs in the folder
    `path`. The list is empty for a file that no rule makes. Call this after all rules are read.
    """
    rules = [rule for rule in workflow.rules if not _is_experiment(rule)]
    for name in _spellings(path):
        if any(rule.makes(name) for rule in rules):
            return [name]
    for name in _spellings(*path.parents):
        if any(rule.makes_folder(name) for rule in rules):
            return [name]
    if path.is_file():
        return []
    fixed = [str(name) for rule in rules for name in rule.outputs if "{" not in name]
    inside = {name for name in fixed if path in Path(name).absolute().parents}
    present = _spellings(*path.rglob("*"))  # these may come from a rule with wildcards
    return sorted(inside.union(name for name in present if any(r.makes(name) for r in rules)))


def _spellings(*paths: Path) -> list[str]:
    return [name for path in paths for name in (os.path.relpath(path), str(path))]


def _is_experiment(rule: Rule) -> bool:
    """Tell whether this is a rule of ridgelab's with a cache key in its output's path.

    Such a rule cannot make the result of an earlier key, such as a checkpoint that a user scores.
    """
    return "code_hash" in rule.params and any("{key" in name for name in rule.outputs)
