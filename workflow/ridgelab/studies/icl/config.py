"""The `icl` section of the config. config.yaml explains each key."""

from itertools import product
from typing import Annotated, Self

from pydantic import Field, model_validator

from ridgelab.config import Count, Distinct, PoolSizes, Prompts, Setting, Study
from ridgelab.studies.entries import Estimator, refuse_clashes

_LARGEST_POOLS = 2**31  # the most numbers in all the pools of one size: 8 GiB


class Icl(Study):
    settings: Annotated[list[Setting], Field(min_length=1, max_length=12), Distinct] = [Setting()]
    pool_sizes: PoolSizes = [2**power for power in range(21)]
    pools: Annotated[Count, Field(le=1000)] = 3
    prompts: Prompts = 65_536
    taper_above: Count | None = 256
    estimators: Annotated[list[Estimator], Field(min_length=1)] = [
        Estimator(name="ridge"),
        Estimator(name="dmmse"),
    ]
    shown_pool_sizes: PoolSizes | None = None
    shown_k: Annotated[list[Count], Field(min_length=1, max_length=4), Distinct] | None = None

    @property
    def varied(self) -> set[str]:
        """The keys whose values differ between the `settings`, such as {"dim"}."""
        values = [dict(setting) for setting in self.settings]
        return {key for each in values for key in each if each[key] != values[0][key]}

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        refuse_clashes(self.estimators)
        for estimator, setting in product(self.estimators, self.settings):
            estimator.refuse_untrainable(setting)
        if absent := sorted(set(self.shown_pool_sizes or []) - set(self.pool_sizes)):
            raise ValueError(f"shown_pool_sizes: {absent[0]} is not one of pool_sizes")
        points = min(setting.points for setting in self.settings)
        if (k := max(self.shown_k or [1])) > points:
            raise ValueError(f"shown_k: {k} is more than the {points} points of a setting")
        size = self.pools * max(self.pool_sizes) * max(setting.dim for setting in self.settings)
        if size > _LARGEST_POOLS:
            raise ValueError(
                f"pools × the largest of pool_sizes × dim is {size:,}, "
                f"past the limit of {_LARGEST_POOLS:,}"
            )
        return self

    def for_paper(self) -> dict[str, object]:
        return {
            "estimators": [each.for_paper() for each in self.estimators],
            "shown_k": self.shown_k,
        }
