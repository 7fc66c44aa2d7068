"""Find this machine's GPUs, and give each job of a local run one of its own.

Snakemake counts the `gpu` resource, but does not say which card a job should use.
"""

import atexit
import fcntl
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ridgelab import gpu

_OFFERED = "RIDGELAB_CARDS"
_SECONDS_BETWEEN_TRIES = 0.2
_PROBE = "import json; from ridgelab import gpu; print(json.dumps(vars(gpu.probe())))"


@cache
def probe_in_subprocess() -> gpu.Probe:
    """`gpu.probe` in another process, so that Snakemake's holds neither torch nor a card."""
    if gpu.load_driver() is None:
        return gpu.Probe()  # with no need to wait for torch
    command = [sys.executable, "-c", _PROBE]
    answer = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    if answer.returncode:
        last_words = answer.stderr.strip().rpartition("\n")[2] or f"status {answer.returncode}"
        return gpu.Probe(fault=f"Snakemake's Python cannot run torch on the GPU ({last_words}).")
    return gpu.Probe(**json.loads(answer.stdout.splitlines()[-1]))


@cache
def offer_those_found() -> None:
    offer(probe_in_subprocess().cards)


def offer(count: int) -> None:
    """Let the jobs that this process starts share out the first `count` visible cards."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    folder = tempfile.mkdtemp(prefix="ridgelab-cards-")  # a cluster's shared disk may have no locks
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    names = [name.strip() for name in visible.split(",")[:count]]
    os.environ[_OFFERED] = json.dumps({name: f"{folder}/{i}" for i, name in enumerate(names)})


@contextmanager
def own_card() -> Iterator[None]:
    """Wait for a free card, and hide the others. Call this before CUDA starts.

    The system drops a lock when its process ends, even by a kill. Where no card is on offer, as on
    a cluster, the scheduler has chosen one already.
    """
    if not (lock_files := json.loads(os.environ.get(_OFFERED, "{}"))):
        yield
        return
    for attempt in itertools.count():
        for name, path in lock_files.items():
            with Path(path).open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                os.environ["CUDA_VISIBLE_DEVICES"] = name
                print(f"On GPU {name}")
                yield
                return
        if attempt == 0:
            print(f"Waiting for a GPU. With --resources gpu={len(lock_files)}, no job would wait.")
        time.sleep(_SECONDS_BETWEEN_TRIES)
