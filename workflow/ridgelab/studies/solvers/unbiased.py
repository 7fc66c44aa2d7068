"""Measure whether SGD's sampled gradients are unbiased.

If so, the mean of m sampled gradients nears the cost's full gradient ∇c, with an error ∝ 1/√m.
"""

import numpy as np
import pandas as pd

from ridgelab.solvers.descent import start_sgd
from ridgelab.solvers.problem import make_problem
from ridgelab.streams import stream
from ridgelab.studies.solvers.data import regression


def gradient_error(
    n: int, d: int, noise: float, samples: list[int], trials: int, seed: int
) -> pd.DataFrame:
    """Tabulate the root mean square of ‖mean of m sampled gradients − ∇c‖ / ‖∇c‖, at a random w."""
    x, y = regression(seed, n, d, noise)
    residuals = x @ stream(seed, "point").standard_normal(d) - y
    gradients = x * residuals[:, None]
    full = gradients.mean(0)
    variance = gradients.var(0).sum() / (full @ full)
    # This tests the solver's own sampling and kernel. With the residuals as targets, a first
    # step of size 1 from 0 equals the solver's estimate of the gradient at w.
    problem = make_problem(x, residuals)
    rows = []
    for m in samples:
        seeds = stream(seed, "trials", m).integers(2**63, size=trials)
        estimates = np.array([start_sgd(problem, 1.0, m, each)(1) for each in seeds])
        squares = ((estimates - full) ** 2).sum(1) / (full @ full)
        error = np.sqrt(squares.mean())
        se = squares.std(ddof=1) / np.sqrt(trials) / (2 * error)  # by the delta method
        rows.append({"samples": m, "error": error, "error_se": se, "theory": np.sqrt(variance / m)})
    return pd.DataFrame(rows).assign(n=n, d=d, trials=trials)
