"""The functions that `polynomial.function` can name."""

import numpy as np
from numpy.typing import NDArray


def sine(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sin(2 * np.pi * x)


def runge(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (1 + 25 * x**2)


def cubic(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return 20 * x * (x - 0.5) * (x - 1)


def step(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(x < 0.5, 0.0, 1.0)
