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
    "excess_bayes",
    "excess_less_delta",
    "delta_difference",
)


class Tally:
    """Running sums for some estimators on one distribution, of which `best` is Bayes' if known.

    Prompts lie along each tensor's last axis. Torch sums such an axis in one order, whatever the
    number of threads.
    """

    def __init__(
        self, names: list[str], best: str | None, prompts: int, points: int, dim: int, device: str
    ) -> None:
        self.names, self.best, self.dim, self.prompts_seen = names, best, dim, 0
        # sums[0] adds up values, and sums[1] their squares. For each estimator, the values are the
        # squared error at each K, its excess over the best at each K, and then `_AVERAGES`.
        shape = (2, len(names), 2 * points + len(_AVERAGES))
        self.sums = torch.zeros(shape, dtype=torch.float64, device=device)
        self.label_squares = self.sums.new_zeros(points)
        kept = min(prompts, BLOCK * math.ceil(_MEDIAN_VALUES / points / BLOCK))
        self.errors = torch.empty(len(names), points, kept, dtype=torch.float32, device=device)

    def add(self, predictions: Mapping[str, Tensor], y: Tensor) -> None:
        """Add a batch. On a GPU this only queues work, and does not wait for it."""
        count, points = y.shape
        residuals = self.sums.new_empty(len(self.names), points, count)
        for row, name in zip(residuals, self.names, strict=True):
            row.copy_(predictions[name].T)
        labels = y.T.to(torch.float64, memory_format=torch.contiguous_format)
        residuals -= labels
        self.label_squares += labels.square().sum(1)
        errors = residuals * residuals
        kept = self.errors[..., self.prompts_seen : self.prompts_seen + count]
        kept.copy_(errors[..., : kept.shape[2]])
        averages = self._averages(residuals, errors.mean(1)) / self.dim
        excess = errors - self._row_of(self.best, errors)
        places = self.sums.split([points, points, len(_AVERAGES)], 2)
        for sums, values in zip(places, (errors, excess, averages), strict=True):
            sums[0] += values.sum(2)
            sums[1] += values.square_().sum(2)
        self.prompts_seen += count

    def _averages(self, residuals: Tensor, losses: Tensor) -> Tensor:
        found = {"mse_per_dim": losses}
        references = {"ridge": "ridge", "dmmse": "dmmse", "bayes": self.best}
        deltas = {
            name: (residuals - self._row_of(name, residuals)).square_().mean(1)
            for name in set(references.values())
        }
        for role, name in references.items():
            found[f"delta_{role}"] = deltas[name]
            found[f"excess_{role}"] = losses - self._row_of(name, losses)
        found["excess_less_delta"] = found["excess_bayes"] - found["delta_bayes"]
        found["delta_difference"] = found["delta_ridge"] - found["delta_dmmse"]
        return torch.stack([found[name] for name in _AVERAGES], 1)

    def _row_of(self, name: str | None, values: Tensor) -> Tensor | float:
        return values[self.names.index(name)] if name in self.names else torch.nan

    def columns(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each estimator's name, and its columns of a condition's table. This waits for a card."""
        means, squares = self.sums.cpu().numpy() / self.prompts_seen
        points = self.errors.shape[1]
        for name, mean in zip(self.names, means, strict=True):
            if not np.isfinite(mean[:points]).all():
                raise ValueError(f"{name or 'bayes'} returned NaN or infinite predictions")
        ses = np.sqrt(np.maximum(squares - means**2, 0) / (self.prompts_seen - 1))
        medians = _medians(self.errors.cpu().numpy())
        label_variance = float(self.label_squares.mean()) / self.prompts_seen  # about 0
        for name, mean, se, median in zip(self.names, means, ses, medians, strict=True):
            columns = {"mse": mean[:points], "se": se[:points], "median": median.astype(float)}
            columns |= {"excess": mean[points : 2 * points], "excess_se": se[points : 2 * points]}
            for at, quantity in enumerate(_AVERAGES, 2 * points):
                columns |= {quantity: mean[at], f"{quantity}_se": se[at]}
            yield name, columns | {"label_variance": label_variance}


def _medians(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Medians along the last axis, which is reordered in place. `np.median` is far slower."""
    middle, odd = divmod(values.shape[-1], 2)
    values.partition(middle)
    return (values[..., : middle + odd].max(-1) + values[..., middle]) / 2
