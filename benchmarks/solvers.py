"""Time `solve` beside its peers, through the public call, in float64, on one thread unless stated.

Run `python benchmarks/solvers.py`. The exit status is 1 if a speed-up is below its floor.
"""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.linalg
from sklearn.linear_model import Ridge, SGDRegressor
from threadpoolctl import ThreadpoolController
from timing import medians

sys.path.insert(0, str(Path(__file__).parent.parent / "workflow"))  # runs with nothing installed

from ridgelab.solvers.solve import solve

N, D = 100_000, 100
GD_STEPS, EPOCHS, RATE = 50, 5, 0.5
THREADS = ThreadpoolController()  # finds the libraries once, outside any timed call

Fit = Callable[[], np.ndarray]


def numpy_descent(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    w = np.zeros(x.shape[1])
    for _ in range(GD_STEPS):
        w -= RATE / len(x) * (x.T @ (x @ w - y))
    return w


def races(x: np.ndarray, y: np.ndarray) -> list[tuple[str, Fit, str, Fit, float | None]]:
    """Our name and fit, the peer's name and fit, and the least speed-up that is acceptable."""

    def ours(method: str, **options: object) -> Fit:
        return lambda: solve(x, y, method=method, **options).coefficients  # type: ignore[arg-type]

    ridge = Ridge(alpha=1.0, solver="cholesky", fit_intercept=False)
    sgd = SGDRegressor(penalty=None, max_iter=EPOCHS, tol=None, fit_intercept=False, random_state=0)
    return [
        (
            "cholesky",
            ours("cholesky", penalty=1.0),
            "scikit-learn Ridge",
            lambda: ridge.fit(x, y).coef_,
            1.3,
        ),
        (
            f"gd, {GD_STEPS} steps",
            ours("gd", steps=GD_STEPS, step_size=RATE, tolerance=0),
            "NumPy loop",
            lambda: numpy_descent(x, y),
            2.0,
        ),
        (
            "the same",
            ours("gd", steps=GD_STEPS, step_size=RATE, tolerance=0),
            "NumPy loop, on every core",
            THREADS.wrap(limits=os.cpu_count())(lambda: numpy_descent(x, y)),
            None,
        ),
        (
            "the same, finding its step size",
            ours("gd", steps=GD_STEPS, tolerance=0),
            "NumPy loop",
            lambda: numpy_descent(x, y),
            2.0,
        ),
        (
            f"sgd, {EPOCHS * N:,} steps",
            ours("sgd", steps=EPOCHS * N, tolerance=0),
            "scikit-learn SGDRegressor",
            lambda: sgd.fit(x, y).coef_,
            2.0,
        ),
        ("qr", ours("qr"), "SciPy lstsq", lambda: scipy.linalg.lstsq(x, y)[0], None),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    rng = np.random.default_rng(0)
    x = rng.standard_normal((N, D))
    y = x @ rng.standard_normal(D) + 0.5 * rng.standard_normal(N)
    exact = np.linalg.solve(x.T @ x, x.T @ y)
    print(f"n = {N:,}, d = {D}; medians of {repeats} alternating runs; error is max |w − w*|\n")
    print("| solver | ms | error | peer | ms | error | speed-up | floor |\n" + "|---" * 8 + "|")
    slow = False
    with THREADS.limit(limits=1):
        for name, fit, peer_name, peer, floor in races(x, y):
            errors = [abs(f() - exact).max() for f in (fit, peer)]  # also the warm-up
            seconds = medians({"ours": fit, "peer": peer}, repeats)
            mine, theirs = 1e3 * seconds["ours"], 1e3 * seconds["peer"]
            slow |= theirs / mine < (floor or 0)
            print(
                f"| {name} | {mine:.1f} | {errors[0]:.0e} | {peer_name} | {theirs:.1f} | "
                f"{errors[1]:.0e} | {theirs / mine:.2f}× | {f'{floor}×' if floor else 'none'} |"
            )
    return int(slow)


if __name__ == "__main__":
    sys.exit(main())
