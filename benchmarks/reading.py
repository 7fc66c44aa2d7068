"""Time the whole of `ridgelab fit` beside a script of `pandas.read_csv` and `numpy.linalg.lstsq`.

    python benchmarks/reading.py [--rows N] [--repeats N]

Each is a new process, so imports count. The table has two features, a target and 20 gaps.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import medians

SCRIPT = """
import sys, numpy as np, pandas as pd
table = pd.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3]).dropna()
print(np.linalg.lstsq(np.c_[np.ones(len(table)), table[["a", "b"]]], table["y"])[0])
"""


def python(*arguments: str | Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent / "workflow")}
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(0, 100, (3, arguments.rows))
    exact = pd.DataFrame({"a": a, "b": b, "y": 1 + 2 * a - b + noise})
    exact.loc[rng.integers(len(a), size=20), "a"] = np.nan
    rounded, sites = exact.round(4), rng.choice(["north", "south, west"], len(a))
    cases = {
        "four decimals": (rounded, ",", "."),
        "17 digits": (exact, ",", "."),
        "semicolons and decimal commas": (rounded, ";", ","),
        "a further column of text": (rounded.assign(site=sites), ",", "."),
    }
    print("| table | `ridgelab fit` | script | ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (table, separator, mark) in cases.items():
            table.to_csv(file := Path(folder, "a.csv"), sep=separator, decimal=mark, index=False)
            calls: dict[str, Callable[[], object]] = {
                "ours": partial(python, "-m", "ridgelab", "fit", file, "--target", "y"),
                "script": partial(python, "-c", SCRIPT, file, separator, mark),
            }
            medians(calls, 1)  # the warm-up
            ours, script = medians(calls, arguments.repeats).values()
            print(f"| {name} | {ours:.2f} s | {script:.2f} s | {ours / script:.1f} |")


if __name__ == "__main__":
    main()
