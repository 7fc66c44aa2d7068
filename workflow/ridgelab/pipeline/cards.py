"""Give each job of a local run a GPU to itself. A card is one GPU.

Snakemake counts the `gpu` resource, but does not say which card a job should use. So the run
makes a lock file for each card, and a job takes the first lock that is free.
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

_LOCK_FILES = "RIDGELAB_CARDS"  # the environment variable that lists the lock files for jobs
_SECONDS_BETWEEN_TRIES = 0.2
_PROBE = "import json; from ridgelab import gpu; print(json.dumps(vars(gpu.probe())))"


@cache
def probe_in_subprocess() -> gpu.Probe:
    """Run `gpu.probe` in another process, so that Snakemake holds neither torch nor a card."""
    if gpu.load_driver() is None:
        return gpu.Probe()  # there is no driver, so no need to wait for torch
    command = [sys.executable, "-c", _PROBE]
    answer = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    if answer.returncode:
        last_words = answer.stderr.strip().rpartition("\n")[2] or f"status {answer.returncode}"
        return gpu.Probe(fault=f"Snakemake's Python cannot run torch on the GPU ({last_words}).")
    return gpu.Probe(**json.loads(answer.stdout.splitlines()[-1]))


@cache
def share_this_machines_cards() -> None:
    share(probe_in_subprocess().cards)


def share(count: int) -> None:
    """Make a lock file for each of the first `count` visible cards, for this process's jobs."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    folder = tempfile.mkdtemp(prefix="ridgelab-cards-")  # a cluster's shared disk may have no locks
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    names = [name.strip() for name in visible.split(",")[:count]]
    os.environ[_LOCK_FILES] = json.dumps({name: f"{folder}/{i}" for i, name in enumerate(names)})


@contextmanager
def own_card() -> Iterator[None]:
    """Wait for a free card, and hide the others. Call this before CUDA starts.

    The system drops a lock when its process ends, even by a kill. On a cluster there are no lock
    files, because the scheduler has chosen the card already.
    """
    if not (lock_files := json.loads(os.environ.get(_LOCK_FILES, "{}"))):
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
