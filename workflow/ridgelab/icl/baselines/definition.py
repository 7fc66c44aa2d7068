"""The `estimator` decorator, which declares a built-in estimator, and helpers for writing one.

The config, the grids and the plots read these declarations, and must start quickly. So this file,
and every file that declares an estimator, imports torch and NumPy only inside functions.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ridgelab.icl.options import Option

if TYPE_CHECKING:
    from torch import Tensor

    from ridgelab.icl.baselines.problem import Problem
    from ridgelab.icl.predictor import Predictor


class Size(NamedTuple):
    """What an estimator's cost depends on. Times are nanoseconds on one core, for one example."""

    dim: int
    points: int
    dmmse_time: float  # on the condition's pool; 0 if there is no pool

    @property
    def rank(self) -> int:
        return min(self.dim, self.points)

    @property
    def scoring_time(self) -> int:
        """The time to score any estimator, apart from making its predictions."""
        return 100 * self.dim


def typical_cost(size: Size, **options: object) -> float:
    """The cost of an estimator that declares none. It is also the guess for a user's model."""
    return size.scoring_time + size.dim**2 / 2


@dataclass(frozen=True)
class BuiltIn:
    """A built-in estimator: its function, and what was declared with `estimator`."""

    function: Callable[..., Predictor]
    label: str
    style: int | None
    options: Mapping[str, Option]
    cost: Callable[..., float]
    ridge_penalty: Callable[..., float | None]
    needs_pool: bool

    def __call__(self, problem: Problem, **options: object) -> Predictor:
        return self.function(problem, **options)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def reference(self) -> str:
        """The function's module and name, as `sources.Code` takes them."""
        return f"{self.function.__module__.removeprefix('ridgelab.')}:{self.name}"


def estimator(
    *,
    label: str,
    style: int | None = None,
    options: Mapping[str, Option] | None = None,
    cost: Callable[..., float] = typical_cost,
    ridge_penalty: Callable[..., float | None] = lambda **options: None,
    needs_pool: bool = False,
) -> Callable[[Callable[..., Predictor]], BuiltIn]:
    """Declare `function(problem, **options)`, which returns a predictor, as a built-in estimator.

    The estimator takes the function's name. Its predictor need not check the prompts.

    label          its name in figures and in the paper
    style          the number of its colour and marker in every figure; by default, an unused one
    options        each option's default and range
    cost           `cost(size, **options)` is its rough time, in the unit of `Size`
    ridge_penalty  for a form of ridge, `ridge_penalty(**options)` is its penalty. A small penalty
                   needs slow factorisations, whose time is counted once for each penalty.
    needs_pool     whether it is refused where there is no pool of tasks
    """
    return lambda function: BuiltIn(
        function, label, style, options or {}, cost, ridge_penalty, needs_pool
    )


@dataclass(frozen=True)
class AnyQuery:
    """A predictor that can also predict at queries other than the examples' own x, in one pass.

    Column j of `answer(x, y, queries)` predicts at `queries[:, j]` from the first j examples.
    Where a distribution has separate queries, a predictor with no `answer` is called for each j.
    """

    answer: Callable[[Tensor, Tensor, Tensor], Tensor]

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        wide = x if x.dtype.itemsize >= 4 else x.float()
        return self.answer(wide, y.to(wide.dtype), wide).to(x.dtype)


def from_weights(weights: Callable[[Tensor, Tensor], Tensor]) -> AnyQuery:
    """Make a linear predictor. `weights(x, y)` is (B, K, D), with row j from j examples."""
    return AnyQuery(lambda x, y, queries: (queries * weights(x, y)).sum(2))
