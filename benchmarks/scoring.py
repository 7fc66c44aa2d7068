"""How much faster the scorer is on the CPU than that of an earlier commit. It needs git.

python benchmarks/scoring.py [--commit be85d90] [--repeats 7]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROMPTS = 65_536
# Runs beside either version of the package, and times one pool of a default condition.
_MEASURE = f"""
import sys, time, torch, ridgelab
from ridgelab.icl.predictor import Condition
from ridgelab.icl.scoring import score
threads, size = map(int, sys.argv[1:])
torch.set_num_threads(threads)
for _ in ("warm-up", "timed"):
    start = time.perf_counter()
    condition, pool = Condition(8, 16, 0.25, size, 0, 0, "cpu"), ridgelab.sample_pool(8, size)
    rows = score({{}}, condition, pool, {PROMPTS})
print(time.perf_counter() - start, rows.mse.sum())
"""


def measure(checkout: Path, threads: int, size: int) -> tuple[float, float]:
    command = [sys.executable, "-c", _MEASURE, str(threads), str(size)]
    seconds, checksum = subprocess.check_output(command, cwd=checkout / "workflow").split()
    return float(seconds), float(checksum)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="be85d90")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    archive = subprocess.check_output(["git", "archive", options.commit, "workflow"], cwd=ROOT)
    print(f"| M | threads | {options.commit} | now | speed-up |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as earlier:
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        for size, threads in [(4, 1), (64, 1), (4, 2), (64, 2)]:
            rounds = [
                [measure(checkout, threads, size) for checkout in (Path(earlier), ROOT)]
                for _ in range(options.repeats)
            ]
            if any(abs(new[1] / old[1] - 1) > 1e-9 for old, new in rounds):
                sys.exit("The two versions disagree")
            before, now = (statistics.median(pair[i][0] for pair in rounds) for i in (0, 1))
            print(f"| {size} | {threads} | {before:.2f} s | {now:.2f} s | {before / now:.2f}× |")


if __name__ == "__main__":
    main()
