"""The `transformer` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ridgelab.config.fields import Count, Real, Section
from ridgelab.config.icl import PoolSizes, Prompts, Setting


class SmallSetting(Setting):
    dim: Annotated[Count, Field(le=128)] = 3
    points: Annotated[Count, Field(le=1024)] = 8


class Model(Section):
    layers: Annotated[Count, Field(le=96)] = 3
    width: Annotated[Count, Field(le=4096)] = 48
    heads: Count = 2

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class Training(Section):
    batch_size: Annotated[Count, Field(le=2**16)] = 128
    steps: Annotated[Count, Field(le=10**8)] = 4000
    learning_rate: Annotated[Real, Field(gt=0, le=10)] = 3e-3
    warmup: Annotated[Real, Field(ge=0, le=1)] = 0.1
    snapshots: Annotated[Count, Field(le=100)] = 10
    precision: Literal["float32", "tf32", "bfloat16"] = "float32"


class Transformer(Section):
    setting: SmallSetting = SmallSetting()
    pool_sizes: PoolSizes = [2, 8, 16, 32, 64, 256]
    model: Model = Model()
    training: Training = Training()
    prompts: Prompts = 16_384
    snapshot_prompts: Prompts = 2048
    path_prompts: Annotated[Count, Field(ge=2, le=2**20)] = 2048
    path_positions: Annotated[Count, Field(ge=2, le=201)] = 11
