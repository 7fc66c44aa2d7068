"""An estimator is a factory, `factory(condition, pool, **options)`, that returns a predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.sampling import Sampler, as_array

Predictor = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Condition:
    """One cell of an experiment's grid. A factory gets this and the (M, D) pool of tasks."""

    dim: int
    points: int
    noise_variance: float
    M: int
    pool: int  # which of the independent pools, from 0
    seed: int
    device: str
    inputs: tuple[Path, ...] = ()  # the estimator's files for this condition and pool
    backend: Backend = "auto"

    def samplers(self, pool: Tensor | None) -> dict[str, Sampler]:
        """The prompts of each distribution on which this condition is scored."""
        pools = {"gaussian": None} if pool is None else {"pool": as_array(pool), "gaussian": None}
        return {
            name: Sampler(self.dim, self.points, self.noise_variance, tasks, self.seed, self.pool)
            for name, tasks in pools.items()
        }
