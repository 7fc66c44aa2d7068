"""An estimator is a factory, `factory(condition, pool, **options)`, that returns a predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

Predictor = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Condition:
    """What a factory is told, beside the (M, D) pool itself."""

    dim: int
    points: int
    noise_variance: float
    M: int
    pool: int  # which of the independent pools, from 0
    seed: int
    device: str
    inputs: tuple[Path, ...] = ()  # the estimator's files for this condition and pool
