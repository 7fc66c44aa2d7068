"""Write the command line that has `step.py` make one call."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snakemake.settings.types import DeploymentMethod

from ridgelab.pipeline import cards
from ridgelab.pipeline.context import Context
from ridgelab.run import WORKFLOW
from ridgelab.sources import Code
from ridgelab.studies.calls import Call

_LONGEST_WORD = 30_000  # characters; Linux refuses a single argument of more than 128 KiB


def command(
    run: Context, call: Call, inputs: Any, outputs: Sequence[str], *flags: str | Path
) -> str:
    """Each of the rule's named `inputs` becomes the function's argument of that name."""
    workflow, files = run.workflow, dict(inputs.items())
    plain = {name: value for name, value in call.arguments.items() if name not in files}
    arguments = run.keys.for_step(plain)
    for name, paths in files.items():
        tag = "$result" if name in call.arguments else "$read"
        arguments[name] = {tag: paths} if isinstance(paths, str) else [{tag: p} for p in paths]
    text = json.dumps(arguments, ensure_ascii=False)

    in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    words: list[Any] = ["python" if in_conda else sys.executable, WORKFLOW / "step.py"]
    words += [run.keys.pin(Code(call.function))]
    words += [text[at : at + _LONGEST_WORD] for at in range(0, len(text), _LONGEST_WORD)]
    words += ["--output", *outputs, *flags]
    if call.device:
        words += ["--device", call.device]
    if call.cpu_fallback:
        words += ["--cpu-fallback"]
    if call.resumable:
        words += ["--resume", Path(outputs[0]).with_stem("unfinished")]
    if workflow.overwrite_workdir:
        words += ["--directory", Path.cwd()]
    if call.device == "cuda" and workflow.local_exec and workflow.is_main_process:
        cards.offer_those_found()
    return shlex.join(map(str, words))
