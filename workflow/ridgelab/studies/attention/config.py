"""The `attention` section of the config. config.yaml explains each key."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ridgelab.config import Count, Distinct, PoolSizes, Prompts, Real, Section, Setting, Study

_LARGEST_POOL = 2**31  # the most numbers in a pool of tasks: 8 GiB
_LARGEST_FIT = 2**28  # the most numbers in a fit's design matrix: 2 GiB

Ratio = Annotated[Real, Field(ge=1e-3, le=1e3)]
Ratios = Annotated[list[Ratio], Field(min_length=1, max_length=200), Distinct]
ExamplesPerDim = Annotated[Real, Field(ge=1e-3, le=1e6)]
NoisePerDim = Annotated[Real, Field(ge=0, le=1e3)]
Repeats = Annotated[Count, Field(ge=2, le=10_000)]


class Sampled(Section):
    """The check of the exact risk on sampled prompts."""

    every: Count = 4
    prompts: Prompts = 16_384


class Gap(Section):
    """The gap between the risks on Gaussian tasks and on the pool, for several D."""

    dims: Annotated[
        list[Annotated[Count, Field(le=1024)]], Field(min_length=1, max_length=8), Distinct
    ] = [20, 40, 80, 160]
    tasks_per_dim: Ratios = [0.2, 0.4, 0.6, 0.8, 0.9, 1, 1.1, 1.2, 1.5, 2]
    examples_per_dim: ExamplesPerDim = 100
    noise_per_dim: NoisePerDim = 0.01
    pools: Repeats = 24


class Descent(Section):
    """The double descent of a layer that is fitted to a finite number of prompts."""

    dim: Annotated[Count, Field(le=64)] = 20
    prompts_per_dim_squared: Ratios = [0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1.25, 1.5, 2, 3, 5]
    tasks_per_dim: Ratio = 2
    examples_per_dim: ExamplesPerDim = 10
    noise_per_dim: NoisePerDim = 0.01
    repeats: Repeats = 12

    @model_validator(mode="after")
    def _refuse_too_large(self) -> Self:
        if self.features > _LARGEST_FIT:
            raise ValueError(
                f"the largest of prompts_per_dim_squared × dim³ × (dim + 1) is {self.features:,}, "
                f"past the limit of {_LARGEST_FIT:,}"
            )
        return self

    @property
    def features(self) -> int:
        """How many numbers the largest fit's design matrix holds."""
        return round(max(self.prompts_per_dim_squared) * self.dim**3 * (self.dim + 1))


class Attention(Study):
    setting: Setting = Setting()
    pool_sizes: PoolSizes = [2**power for power in range(21)]
    sampled: Sampled = Sampled()
    gap: Gap = Gap()
    descent: Descent = Descent()

    @model_validator(mode="after")
    def _refuse_too_large(self) -> Self:
        if (size := max(self.pool_sizes) * self.setting.dim) > _LARGEST_POOL:
            raise ValueError(
                f"the largest of pool_sizes × dim is {size:,}, past the limit of {_LARGEST_POOL:,}"
            )
        return self
