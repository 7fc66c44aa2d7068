"""What a built-in estimator is told, and the forms that its predictor takes.

A form with `answer(x, y, queries)` predicts at any queries in one pass, column j from the first j
examples. Forms that compare equal give the same numbers, so the scorer computes them once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ridgelab.icl.kernels import dispatch, precision
from ridgelab.icl.kernels.dispatch import Backend
from ridgelab.icl.kernels.precision import Arithmetic
from ridgelab.icl.sampling import Distribution


@dataclass(frozen=True)
class Known:
    noise_variance: float
    pool: Tensor | None  # on `device`
    distribution: Distribution
    backend: Backend
    # Prompts like those to come. Precision is chosen from them once, so that no result depends on
    # how prompts are batched, and a GPU is not waited for.
    x: Tensor
    y: Tensor
    device: str | torch.device = "cpu"  # of the prompts to come

    def ridge(self, penalty: float) -> "Ridge":
        return Ridge(penalty, precision.for_ridge(self.x, self.y, penalty), self.backend)

    def dmmse(self, pool: Tensor) -> "Dmmse":
        arithmetic = precision.for_dmmse(self.x, self.y, pool, self.noise_variance)
        return Dmmse(pool.to(self.device), self.noise_variance, arithmetic, self.backend)


@dataclass(frozen=True)
class Ridge:
    penalty: float
    arithmetic: Arithmetic
    backend: Backend

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return dispatch.ridge(x, y, self.penalty, self.arithmetic, self.backend)

    def answer(self, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        how = (self.penalty, self.arithmetic, self.backend, 2 + x.shape[2])
        return (queries * dispatch.ridge_posterior(x, y, *how)[..., 2:]).sum(2)


@dataclass(frozen=True, eq=False)
class Dmmse:
    pool: Tensor
    noise_variance: float
    arithmetic: Arithmetic
    backend: Backend

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        return dispatch.dmmse(x, y, self.pool, self.noise_variance, self.arithmetic, self.backend)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dmmse) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        """The pool counts by identity, since `==` on tensors gives a tensor."""
        return id(self.pool), self.noise_variance, self.arithmetic, self.backend


@dataclass(frozen=True)
class AnyQuery:
    answer: Callable[[Tensor, Tensor, Tensor], Tensor]

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        wide = x.to(torch.promote_types(x.dtype, torch.float32))
        return self.answer(wide, y.to(wide.dtype), wide).to(x.dtype)


def from_weights(weights: Callable[[Tensor, Tensor], Tensor]) -> AnyQuery:
    """`weights(x, y)` is (B, K, D), with row j from the first j examples."""
    return AnyQuery(lambda x, y, queries: (queries * weights(x, y)).sum(2))
