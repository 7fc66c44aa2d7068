"""The types that a user's estimator deals in.

In the config, an estimator is a function `factory(condition, pool, **options)`. It returns a
predictor, which takes x (B, K, D) and y (B, K), and predicts each label from the examples before.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.sampling import Distribution, Sampler, as_array

Predictor = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Condition:
    """The values that one scoring run fixes. A factory gets this and the (M, D) pool of tasks."""

    dim: int  # D, the length of each x and of each task (a weight vector)
    points: int  # K, the number of examples in a prompt
    noise_variance: float
    M: int | None  # how many tasks the pool has; None where there is no pool
    pool: int  # which of the independent pools, from 0
    seed: int
    device: str
    inputs: tuple[Path, ...] = ()  # the estimator's files for this condition and pool
    backend: Backend = "auto"
    distribution: Distribution | None = None  # set only in the study `shifts`
    replicate: int = 0  # which of the estimator's replicates, from 0

    def sampler(self, distribution: Distribution, pool: Tensor | None) -> Sampler:
        """The prompts on which this condition is scored."""
        setting = (self.dim, self.points, self.noise_variance)
        return Sampler(distribution, *setting, as_array(pool), self.seed, self.pool)
