"""Record the trajectories ("paths") of gradient descent and SGD on two coefficients.

X has n rows, A = XᵀX / n, and w* minimises the least-squares cost c(w).
"""

import numpy as np
import pandas as pd

from ridgelab.solvers.solve import solve
from ridgelab.streams import stream

# The cost's valley runs along (1, −1), so a solver must first descend into it, then follow it.
TRUE_W = (2.0, -1.0)


def trace(
    *,
    n: int,
    condition_numbers: list[float],
    gd_steps: int,
    sgd_steps: int,
    noise: float,
    seed: int,
) -> pd.DataFrame:
    """Tabulate the coefficients for each condition number, solver and recorded step.

    Every row also has w* and A, which give the cost everywhere: c(w*) + ½(w − w*)ᵀA(w − w*).
    """
    frames = []
    for condition_number in condition_numbers:
        x, y = correlated_pair(seed, n, condition_number, noise)
        a, best = x.T @ x / n, solve(x, y).coefficients
        runs = {
            "gd": (gd_steps, 2 / np.trace(a)),  # in two dimensions, the best constant step
            "sgd": (sgd_steps, 1 / (x**2).sum(1).max()),  # the default size, but not averaged
        }
        for solver, (steps, step_size) in runs.items():
            options = {"steps": steps, "step_size": step_size, "tolerance": 0, "seed": seed}
            history = solve(x, y, method=solver, history=True, **options).history
            assert history is not None
            w, errors = history.coefficients, history.coefficients - best
            columns = {
                "condition_number": condition_number,
                "solver": solver,
                "steps": history.steps,
                "w1": w[:, 0],
                "w2": w[:, 1],
                "excess": (errors @ a * errors).sum(1) / 2,
                "step_size": step_size,
                "best_w1": best[0],
                "best_w2": best[1],
            }
            frames.append(pd.DataFrame(columns).assign(a11=a[0, 0], a12=a[0, 1], a22=a[1, 1], n=n))
    # Further digits would double the table's size, and no figure could show them.
    rounded = ["w1", "w2", "step_size", "best_w1", "best_w2", "a11", "a12", "a22"]
    decimals = dict.fromkeys(rounded, 6) | {"excess": 16}  # an excess under 1e-16 is rounding
    return pd.concat(frames, ignore_index=True).round(decimals)


def correlated_pair(
    seed: int, n: int, condition_number: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw x and y, where x's two columns have mean square 1 and A has this condition number."""
    rng = stream(seed, "paths", n)
    first, other = np.sqrt(n) * np.linalg.qr(rng.standard_normal((n, 2)))[0].T
    correlation = (condition_number - 1) / (condition_number + 1)  # A's eigenvalues are 1 ± this
    x = np.column_stack([first, correlation * first + np.sqrt(1 - correlation**2) * other])
    return x, x @ TRUE_W + noise * rng.standard_normal(n)
