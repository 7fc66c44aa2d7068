"""Time `fit_polynomial` beside scikit-learn's `PolynomialFeatures` with `LinearRegression`.

    python benchmarks/polynomial.py [--repeats N]

The two take turns on the same data. Memory is the peak of traced allocations beyond the input.
"""

import argparse
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures
from timing import medians

sys.path.insert(0, str(Path(__file__).parent.parent / "workflow"))  # runs with nothing installed

from ridgelab.polynomial.fit import fit_polynomial
from ridgelab.polynomial.terms import count_terms

# rows, variables, degree
CASES = [
    (100, 1, 5),
    (10_000, 1, 5),
    (100_000, 1, 5),
    (1_000_000, 1, 5),
    (4_000_000, 1, 5),
    (100_000, 3, 4),
    (20_000, 10, 3),
]


def scikit_learn(x: NDArray[np.float64], y: NDArray[np.float64], degree: int) -> object:
    return LinearRegression().fit(
        PolynomialFeatures(degree, include_bias=False).fit_transform(x), y
    )


def megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    print("| rows | variables | degree | terms | ms | scikit-learn ms | speed-up | MB | its MB |")
    print("|--:" * 9 + "|")
    for rows, variables, degree in CASES:
        rng = np.random.default_rng(0)
        x = rng.uniform(-1, 1, (rows, variables))
        y = np.sin(3 * x.sum(axis=1)) + rng.normal(0, 0.1, rows)
        calls: dict[str, Callable[[], object]] = {
            "ours": partial(fit_polynomial, x, y, degree),
            "theirs": partial(scikit_learn, x, y, degree),
        }
        medians(calls, 1)  # the warm-up
        ours, theirs = (1e3 * seconds for seconds in medians(calls, repeats).values())
        memory = " | ".join(f"{megabytes(call):.1f}" for call in calls.values())
        print(
            f"| {rows:,} | {variables} | {degree} | {count_terms(variables, degree)} "
            f"| {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}× | {memory} |"
        )


if __name__ == "__main__":
    main()
