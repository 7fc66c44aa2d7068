"""Reduce predictions to means over prompts, in float64 on their own device."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ridgelab.icl.sampling import BLOCK

_MEDIAN_VALUES = 2**22  # squared errors of each estimator that are kept for its medians
# Each is averaged over K and divided by D. Claims compare estimators prompt by prompt, and need
# the standard errors of the differences too.
_AVERAGES = (
    "mse_per_dim",
    "delta_ridge",
    "excess_ridge",
    "delta_dmmse",
    "excess_dmmse",
    "excess_less_delta",
    "delta_difference",
)


class Tally:
    """Running sums for some estimators on one distribution, whose best predictor is `best`.

    Prompts lie along each tensor's last axis. Torch sums such an axis in one order, whatever the
    number of threads.
    """

    def __init__(
        self, names: list[str], best: str, prompts: int, points: int, dim: int, device: str
    ) -> None:
        self.names, self.best, self.dim, self.prompts_seen = names, best, dim, 0
        # sums[0] adds up values, and sums[1] their squares. For each estimator, the values are the
        # squared error at each K, followed by the quantities in `_AVERAGES`.
        shape = (2, len(names), points + len(_AVERAGES))
        self.sums = torch.zeros(shape, dtype=torch.float64, device=device)
        kept = min(prompts, BLOCK * math.ceil(_MEDIAN_VALUES / points / BLOCK))
        self.errors = torch.empty(len(names), points, kept, dtype=torch.float32, device=device)

    def add(self, predictions: Mapping[str, Tensor], y: Tensor) -> None:
        """Add a batch. On a GPU this only queues work, and does not wait for it."""
        count, points = y.shape
        residuals = self.sums.new_empty(len(self.names), points, count)
        for row, name in zip(residuals, self.names, strict=True):
            row.copy_(predictions[name].T)
        residuals -= y.T.to(torch.float64, memory_format=torch.contiguous_format)
        errors = residuals * residuals
        kept = self.errors[..., self.prompts_seen : self.prompts_seen + count]
        kept.copy_(errors[..., : kept.shape[2]])
        averages = self._averages(residuals, errors.mean(1)) / self.dim
        for sums, values in (self.sums[..., :points], errors), (self.sums[..., points:], averages):
            sums[0] += values.sum(2)
            sums[1] += values.square_().sum(2)
        self.prompts_seen += count

    def _averages(self, residuals: Tensor, losses: Tensor) -> Tensor:
        found = {"mse_per_dim": losses}
        for baseline in ("ridge", "dmmse"):
            delta = excess = torch.full_like(losses, torch.nan)
            if baseline in self.names:
                at = self.names.index(baseline)
                delta, excess = (residuals - residuals[at]).square_().mean(1), losses - losses[at]
            found |= {f"delta_{baseline}": delta, f"excess_{baseline}": excess}
        found["excess_less_delta"] = found[f"excess_{self.best}"] - found[f"delta_{self.best}"]
        found["delta_difference"] = found["delta_ridge"] - found["delta_dmmse"]
        return torch.stack([found[name] for name in _AVERAGES], 1)

    def columns(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each estimator's name, and its columns of a condition's table. This waits for a card."""
        means, squares = self.sums.cpu().numpy() / self.prompts_seen
        points = self.errors.shape[1]
        for name, mean in zip(self.names, means, strict=True):
            if not np.isfinite(mean[:points]).all():
                raise ValueError(f"{name} returned NaN or infinite predictions")
        ses = np.sqrt(np.maximum(squares - means**2, 0) / (self.prompts_seen - 1))
        medians = _medians(self.errors.cpu().numpy())
        for name, mean, se, median in zip(self.names, means, ses, medians, strict=True):
            columns = {"mse": mean[:points], "se": se[:points], "median": median.astype(float)}
            for at, quantity in enumerate(_AVERAGES, points):
                columns |= {quantity: mean[at], f"{quantity}_se": se[at]}
            yield name, columns


def _medians(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Medians along the last axis, which is reordered in place. `np.median` is far slower."""
    middle, odd = divmod(values.shape[-1], 2)
    values.partition(middle)
    return (values[..., : middle + odd].max(-1) + values[..., middle]) / 2
