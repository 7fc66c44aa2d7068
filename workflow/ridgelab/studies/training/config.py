"""The settings for training that an estimator's `train` block and the transformer study share."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ridgelab.config import Count, Real, Section, Setting

LearningRate = Annotated[Real, Field(gt=0, le=10)]


class Model(Section):
    """The shape of the built-in transformer."""

    layers: Annotated[Count, Field(le=96)] = 3
    width: Annotated[Count, Field(le=4096)] = 48
    heads: Count = 2
    initialisation: Literal["fan_in", "gpt2"] = "fan_in"
    io_bias: bool = True
    gelu: Literal["exact", "tanh"] = "exact"

    @model_validator(mode="after")
    def _refuse_uneven_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self

    @property
    def weights(self) -> int:
        """About how many weights the model has."""
        return 12 * self.layers * self.width**2


class Optimisation(Section):
    """AdamW's settings, with the defaults of `ridgelab.train`."""

    learning_rate: LearningRate = 1e-3
    warmup: Annotated[Real, Field(ge=0, le=1)] = 0.1
    weight_decay: Annotated[Real, Field(ge=0, le=100)] = 0


class Curriculum(Section):
    """Training starts with this `dim` and `points`, which grow to the setting's by `steps`."""

    dim: Count | None = None
    points: Count | None = None
    steps: Count

    def refuse_above(self, setting: Setting, owner: str) -> None:
        for key in ("dim", "points"):
            if (start := getattr(self, key) or 0) > (full := getattr(setting, key)):
                raise ValueError(
                    f"{owner}: curriculum.{key} is {start}, which is above the setting's {full}"
                )
