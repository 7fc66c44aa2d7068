"""Check that the models of one study were trained alike, since stored ones may not have been."""

import pandas as pd

# The settings that all models must share. A checkpoint of release be85d90 has only the first four.
RECIPE = ["steps", "layers", "width", "heads", "io_bias", "gelu", "initialisation"]
RECIPE += ["learning_rate", "warmup", "weight_decay"]


def refuse_mixed(models: pd.DataFrame) -> None:
    """Raise if the rows of `models` differ in any recorded column of `RECIPE`."""
    for key in RECIPE:
        if len(values := models[key].dropna().unique()) > 1:
            raise ValueError(
                f"the stored checkpoints differ in {key} ({values[0]} and {values[1]}), so they "
                "cannot be compared: keep those of one config in the folder"
            )
