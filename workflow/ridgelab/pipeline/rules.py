"""The kinds of rule. Their methods are the functions that the `.smk` files give to Snakemake."""

import json
import math
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from snakemake.io import is_callable
from snakemake.logging import logger

from ridgelab.pipeline import stamps
from ridgelab.pipeline.command import command
from ridgelab.pipeline.context import Context, without_traceback
from ridgelab.studies.calls import Call


class _Rule:
    def __init__(self, run: Context, calls: Sequence[Call]) -> None:
        self.run, self.calls = run, calls
        self._patterns: dict[str, str] = {}

    def input(self, argument: str, pattern: str) -> Callable[[Any], str | list[str]]:
        """The files of the calls in that argument. `pattern` is the output of their rule."""
        self._patterns[argument] = pattern
        return lambda wildcards: self._paths(self._call(wildcards), argument)

    def inputs_of_every_job(self) -> Iterator[str]:
        for call in self.calls:
            for argument in self._patterns:
                paths = self._paths(call, argument)
                yield from [paths] if isinstance(paths, str) else paths

    def _call(self, wildcards: Any) -> Call:
        return self.calls[0]

    def _paths(self, call: Call, argument: str) -> str | list[str]:
        needed, pattern = call.arguments[argument], self._patterns[argument]
        if isinstance(needed, Call):
            return self._path(needed, pattern)
        return [self._path(each, pattern) for each in needed]

    @without_traceback()
    def _path(self, call: Call, pattern: str) -> str:
        path = pattern.format(key=self.run.keys.folder(call), name=call.name)
        self.run.remake_if_damaged(path)
        return path


class Experiments(_Rule):
    """A rule with a job for each call, whose one output has the wildcard {key} in its path."""

    def __init__(self, run: Context, calls: Sequence[Call]) -> None:
        super().__init__(run, calls)
        self._warned_of_time = False
        self._by_name = defaultdict(list)
        for call in calls:
            self._by_name[call.name].append(call)

    def command(self, wildcards: Any, input: Any, output: Any) -> str:
        return command(self.run, self._call(wildcards), input, output)

    def threads(self, wildcards: Any) -> int:
        return self._call(wildcards).threads

    def threads_to_run_alone(self, wildcards: Any) -> int:
        """On one machine that takes every core. A cluster gives the job a node instead."""
        workflow = self.run.workflow
        on_cluster = self.run.setup.on_cluster or workflow.remote_exec or workflow.non_local_exec
        return self.threads(wildcards) if on_cluster else int(workflow.cores)

    def mem_mb(self, wildcards: Any) -> int:
        return self._call(wildcards).mem_mb

    def minutes(self, wildcards: Any) -> int:
        call = self._call(wildcards)
        granted = self._minutes_granted(call)
        if granted < call.minutes and not (call.resumable or self._warned_of_time):
            self._warned_of_time = True
            logger.warning(
                f"The job {call.name or call.function} would ask for {call.minutes} minutes, with "
                f"a wide margin, and max_runtime cuts that to {granted}. It cannot resume if it is "
                "stopped. Other jobs of its rule may be cut too."
            )
        return granted

    @property
    def retries(self) -> int | None:
        """How often a job that resumes must be started again, if the profile cuts its time."""
        if not self.run.workflow.is_main_process:
            return None  # on a node, Snakemake would try again within the same time limit
        runs = [math.ceil(call.minutes / self._minutes_granted(call)) for call in self.calls]
        return max(runs, default=1) - 1 or None  # 0 would override --retries

    def _minutes_granted(self, call: Call) -> int:
        return int(min(call.minutes, self.run.profile.max_minutes(call.device == "cuda")))

    def gpus(self, wildcards: Any) -> int:
        return int(self._call(wildcards).device == "cuda")

    def priority(self, wildcards: Any) -> int:
        """Jobs on a card start first, or jobs on the CPU could take every core and idle the card.

        The longest come next, so that the run does not end with one long job on one core.
        """
        call = self._call(wildcards)
        return 10**9 if call.device == "cuda" else call.minutes * call.threads

    def hardware(self, timing: bool = False) -> dict[str, Any]:
        """Resources that ask for a card if the jobs use one, and with `timing` for a whole node."""
        uses_gpu = any(call.device == "cuda" for call in self.calls)
        return self.run.profile.resources(self.gpus if uses_gpu else None, timing)

    @without_traceback()
    def _call(self, wildcards: Any) -> Call:
        name = wildcards.get("name", "")
        for call in self._by_name[name]:
            if self.run.keys.folder(call) == wildcards.key:
                return call
        raise ValueError(
            f"{wildcards.key}/{name} is not a result of this config, code and input files. If one "
            "of them changed after the run began, run snakemake again."
        )


class Stamped(_Rule):
    """A rule with one job, whose outputs have fixed names. Their stamp is named by the key."""

    def __init__(self, run: Context, call: Call, stamp_folder: str = "") -> None:
        super().__init__(run, [call])
        self.call, self._stamp_folder = call, stamp_folder

    def command(self, wildcards: Any, input: Any, output: Any) -> str:
        return command(self.run, self.call, input, output, "--stamp", self._stamp(output))

    def watch(self, rule: Any) -> None:
        """Give `rule` one more input function, which names no file, and reruns the rule if stale.

        Snakemake calls it only if something asks for one of the outputs, by whatever route.
        """

        @without_traceback()
        def check(wildcards: Any) -> list[str]:
            if self.run.workflow.is_main_process and not self._is_current(rule):
                if _is_for_a_report() and self._stamp(rule.output).parent.exists():
                    raise ValueError(f"{rule.output[0]} is stale: run snakemake before --report")
                self.run.remake(rule.output[0])
            return []

        rule.set_input(check)

    def _is_current(self, rule: Any) -> bool:
        files = [*(path for path in rule.input if not is_callable(path)), *rule.output]
        return stamps.holds(self._stamp(rule.output), map(Path, files))

    def _stamp(self, outputs: Sequence[str]) -> Path:
        first = Path(outputs[0])  # its folder tells one claims.csv from another
        folder = self._stamp_folder or f"results/.stamps/{first.parent.name}_{first.stem}"
        return self.run.on_disk(f"{folder}/{self.run.keys.of(self.call)}")


class Summary(Stamped):
    """The rule that makes a study's tables. They are committed, and so is their stamp.

    A study may have further ones, each for the tables of one `part`, so that a figure of those
    does not wait for the other experiments.
    """

    def __init__(self, run: Context, study: str, call: Call, part: str = "") -> None:
        suffix = f"_{part}" if part else ""
        super().__init__(run, call, f"results/{study}/stamp{suffix}")
        self.study, self.provenance = study, f"results/{study}/provenance{suffix}.json"

    def command(self, wildcards: Any, input: Any, output: Any) -> str:
        tables = [path for path in output if path != output.provenance]
        config = self.run.setup.config.model_dump(mode="json", exclude={"custom", *self.run.faults})
        record = {"config": config, "device": self._devices()[-1], "devices": self._devices()}
        provenance = ["--provenance", output.provenance, json.dumps(record)]
        stamp = self._stamp(tables)
        return command(self.run, self.call, input, tables, "--stamp", stamp, *provenance)

    def remake_if_from_another_device(self) -> None:
        """The stamp must hold on every machine, so cannot say which device made the tables."""
        path = self.run.on_disk(self.provenance)
        try:
            devices = json.loads(path.read_bytes())["devices"]
        except (OSError, ValueError, KeyError):
            devices = None
        if devices != self._devices():
            self.run.remake(path)

    def _devices(self) -> list[str]:
        needed = [self.call.arguments[argument] for argument in self._patterns]
        calls = [call for each in needed for call in (each if isinstance(each, list) else [each])]
        return sorted({call.device for call in calls if call.device} or {"cpu"})

    def _is_current(self, rule: Any) -> bool:
        if self.study in self.run.faults:
            raise ValueError(self.run.faults[self.study])
        tables = [path for path in rule.output if path != rule.output.provenance]
        if not stamps.holds(stamp := self._stamp(tables), map(Path, tables)):
            if stamp.exists():
                logger.warning(f"The {self.study} tables are not the ones that their stamp lists.")
            return False
        # Snakemake may remember making these tables from other conditions: on another device, or
        # before git put them back. It would compute them all again, even for one figure.
        history = self.run.workflow.persistence
        conditions = sorted(str(self.run.on_disk(path)) for path in self.inputs_of_every_job())
        if history.input(tables[0]) not in (None, conditions):
            history.cleanup_metadata(tables[0])
        return True


def _is_for_a_report() -> bool:
    """`--report` takes files as they are and runs no job. No setting tells a Snakefile of it."""
    return any(frame.f_code.co_name == "create_report" for frame, _ in traceback.walk_stack(None))
