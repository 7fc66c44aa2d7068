"""The synthetic regression problems that the race, convergence and gradient experiments share."""

import numpy as np

from ridgelab.streams import stream


def regression(seed: int, n: int, d: int, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Draw x ~ N(0, I), and y = w·x + noise · N(0, 1) for a random w of length 1."""
    rng = stream(seed, "regression", n, d)
    x, w = rng.standard_normal((n, d)), rng.standard_normal(d)
    return x, x @ (w / np.linalg.norm(w)) + noise * rng.standard_normal(n)


def column_scales(d: int, condition_number: float) -> np.ndarray:
    """Return column scales that give this condition number, with log-spaced eigenvalues.

    Gradient descent and SGD are unchanged by a rotation, so scaling stands for correlation too.
    """
    return np.geomspace(1, condition_number**-0.5, d)
