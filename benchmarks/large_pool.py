"""Time dMMSE on a large pool, on the CPU, beside an earlier commit.

python benchmarks/large_pool.py [--commit b5c9b5a] [--threads 1] [--repeats 5]

Each version runs in a process of its own, and the two take turns.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from timing import medians

ROOT = Path(__file__).resolve().parent.parent
DIM, POINTS, NOISE, SIZE = 8, 16, 0.25, 2**20
WORK = [("evaluate", 1024), ("dmmse", 1), ("dmmse", 8), ("dmmse", 256)]  # call, prompts


def use_version(checkout: Path, threads: int) -> None:
    sys.path.insert(0, str(checkout / "workflow"))
    torch.set_num_threads(threads)


@cache
def inputs(prompts: int) -> tuple[torch.Tensor, ...]:
    import ridgelab

    return *ridgelab.sample_prompts(DIM, POINTS, NOISE, prompts), ridgelab.sample_pool(DIM, SIZE)


def compute(call: str, prompts: int) -> NDArray[np.floating]:
    """Run the public function `call`. `evaluate` scores `prompts` on each of two distributions."""
    import ridgelab

    x, y, pool = inputs(prompts)
    if call == "dmmse":
        return ridgelab.dmmse(x, y, pool, NOISE).numpy()
    setting = {"dim": DIM, "points": POINTS, "noise_variance": NOISE}
    result = ridgelab.evaluate({}, **setting, pool=pool, prompts=prompts, device="cpu")
    return result.by_k.mse.to_numpy()


def compute_in(process: Executor, call: str, prompts: int) -> NDArray[np.floating]:
    return process.submit(compute, call, prompts).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="b5c9b5a")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"| call | prompts | {options.commit} | now | speed-up | largest difference |")
    print("|---|---|---|---|---|---|")
    start = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"), use_version)
    with (
        tempfile.TemporaryDirectory() as folder,
        start((Path(folder), options.threads)) as earlier,
        start((ROOT, options.threads)) as current,
    ):
        archive = subprocess.check_output(["git", "archive", options.commit, "workflow"], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        for work in WORK:
            versions = {"earlier": earlier, "current": current}
            calls = {name: partial(compute_in, each, *work) for name, each in versions.items()}
            difference = np.abs(calls["earlier"]() - calls["current"]()).max()  # also warms up
            old, new = (1e3 * seconds for seconds in medians(calls, options.repeats).values())
            cells = f"{old:,.1f} ms | {new:,.1f} ms | {old / new:.2f}× | {difference:.0e}"
            print(f"| `{work[0]}` | {work[1]:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
