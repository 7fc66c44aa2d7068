"""Reduce predictions to means over prompts, in float64, on the device that made them.

A prompt has K examples in D dimensions, and Bayes is the best possible predictor for it. An
estimator's Δ (`delta`) to a baseline (ridge, dMMSE or Bayes) is the mean squared difference of
their predictions. Its `excess` over a baseline is its MSE minus the baseline's.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from ridgelab.icl.sampling import BLOCK

_MEDIAN_VALUES = 2**22  # about how many squared errors a predictor keeps, to find their medians
_BASELINES = ("ridge", "dmmse")  # Δ to these is kept at each K, as well as on average
# Each is averaged over K and divided by D. Claims compare estimators prompt by prompt, and need
# the standard errors of the differences too.
_AVERAGES = (
    "mse_per_dim",
    "delta_ridge",
    "excess_ridge",
    "delta_dmmse",
    "excess_dmmse",
    "excess_bayes",
    "excess_less_delta",  # excess over Bayes − Δ to Bayes: 0 in theory, which a claim checks
    "delta_difference",  # Δ to ridge − Δ to dMMSE: positive if the estimator is nearer to dMMSE
)


class _Totals(NamedTuple):
    """The running totals. They are views of one tensor, so one copy fetches them from a GPU."""

    # sums[0] adds up values, and sums[1] their squares. In each row, the values are the squared
    # error at each K, its excess over Bayes at each K, and then `_AVERAGES`.
    sums: Tensor
    deltas: Tensor  # (baseline, row, K): sums of the squared differences from `_BASELINES`
    paired_squares: Tensor  # (row, row): sums of the squared difference in MSE/D of two rows
    label_squares: Tensor  # (K,): sums of y²
    errors: Tensor  # (predictor, K, prompt): squared errors on the first prompts, for medians


class Tally:
    """Running sums of the estimators' errors on one distribution.

    An estimator is a named method. It has one predictor, or several replicates (such as models
    trained from different seeds) whose scores are averaged. `replicates` gives each estimator's
    number of predictors. `best` names the Bayes predictor: "" if it is computed only for
    comparison, and None if there is none.

    Prompts lie along each tensor's last axis. Torch sums such an axis in one order, whatever the
    number of threads.
    """

    def __init__(
        self,
        replicates: Mapping[str, int],
        best: str | None,
        prompts: int,
        points: int,
        dim: int,
        device: str,
    ) -> None:
        self._bayes_name, self.dim, self.prompts_seen = best, dim, 0
        # There is a row for each predictor, and then one for the mean of each set of replicates.
        # A row's key is its estimator and its replicate, which is None for a mean or an
        # estimator with one predictor.
        self._row_keys: list[tuple[str, int | None]] = []
        self._replicate_rows: dict[str, slice] = {}
        for name, count in replicates.items():
            if count > 1:
                self._replicate_rows[name] = slice(len(self._row_keys), len(self._row_keys) + count)
            self._row_keys += [(name, index if count > 1 else None) for index in range(count)]
        predictors = len(self._row_keys)
        self._row_keys += [(name, None) for name in self._replicate_rows]
        rows = len(self._row_keys)
        kept = min(prompts, BLOCK * math.ceil(_MEDIAN_VALUES / points / BLOCK))
        self._layout = [
            (torch.float64, (2, rows, 2 * points + len(_AVERAGES))),
            (torch.float64, (len(_BASELINES), rows, points)),
            (torch.float64, (rows, rows)),
            (torch.float64, (points,)),
            (torch.float32, (predictors, points, kept)),
        ]
        self._sizes = [dtype.itemsize * math.prod(shape) for dtype, shape in self._layout]
        self._memory = torch.zeros(sum(self._sizes), dtype=torch.uint8, device=device)
        self._totals = self._totals_in(self._memory)

    def _totals_in(self, memory: Tensor) -> _Totals:
        parts = zip(memory.split(self._sizes), self._layout, strict=True)
        return _Totals(*(part.view(dtype).view(shape) for part, (dtype, shape) in parts))

    @cached_property
    def _final(self) -> _Totals:
        """The totals on the CPU, after the last batch. This is the only wait for a GPU."""
        return self._totals_in(self._memory.cpu())

    def add(self, predictions: Sequence[Tensor], y: Tensor) -> None:
        """Add each predictor's batch. On a GPU this only queues work, and does not wait for it."""
        count, points = y.shape
        totals = self._totals
        residuals = totals.sums.new_empty(len(totals.errors), points, count)
        for row, predicted in zip(residuals, predictions, strict=True):
            row.copy_(predicted.T)
        targets = y.T.to(torch.float64, memory_format=torch.contiguous_format)
        residuals -= targets
        totals.label_squares.add_(targets.square().sum(1))
        errors = residuals * residuals
        kept = totals.errors[..., self.prompts_seen : self.prompts_seen + count]
        kept.copy_(errors[..., : kept.shape[2]])

        errors = self._with_means(errors)
        averages = self._averages(self._add_deltas(residuals), errors.mean(1)) / self.dim
        losses = averages[:, _AVERAGES.index("mse_per_dim")]
        # A matrix product would lose the small differences between similar estimators.
        distances = torch.cdist(losses, losses, compute_mode="donot_use_mm_for_euclid_dist")
        totals.paired_squares.add_(distances.square())
        excess = errors - self._row_of(self._bayes_name, errors)
        sections = totals.sums.split([points, points, len(_AVERAGES)], 2)
        for sums, values in zip(sections, (errors, excess, averages), strict=True):
            sums[0] += values.sum(2)
            sums[1] += values.square_().sum(2)
        self.prompts_seen += count

    def _add_deltas(self, residuals: Tensor) -> dict[str | None, Tensor]:
        """Add the batch's Δs to the totals. Return their means over K, by the baseline's name."""
        found = {}
        for name in {*_BASELINES, self._bayes_name}:
            squares = self._with_means((residuals - self._row_of(name, residuals)).square_())
            if name in _BASELINES:
                self._totals.deltas[_BASELINES.index(name)] += squares.sum(2)
            found[name] = squares.mean(1)
        return found

    def _averages(self, deltas: Mapping[str | None, Tensor], losses: Tensor) -> Tensor:
        """Compute `_AVERAGES` for each row and prompt, not yet divided by D."""
        found = {"mse_per_dim": losses}
        for role, name in {"ridge": "ridge", "dmmse": "dmmse", "bayes": self._bayes_name}.items():
            found[f"delta_{role}"] = deltas[name]
            found[f"excess_{role}"] = losses - self._row_of(name, losses)
        found["excess_less_delta"] = found["excess_bayes"] - found["delta_bayes"]
        found["delta_difference"] = found["delta_ridge"] - found["delta_dmmse"]
        return torch.stack([found[name] for name in _AVERAGES], 1)

    def _with_means(self, values: Tensor) -> Tensor:
        """Append to the predictors' rows a row for the mean of each set of replicates."""
        means = [values[rows].mean(0, keepdim=True) for rows in self._replicate_rows.values()]
        return torch.cat([values, *means]) if means else values

    def _row_of(self, name: str | None, values: Tensor) -> Tensor | float:
        """Select an estimator's row of `values`, or NaN if that estimator is not scored."""
        key = (name, None)
        return values[self._row_keys.index(key)] if key in self._row_keys else torch.nan

    def columns(self) -> Iterator[tuple[str, dict[str, object]]]:
        """Yield each row's estimator, and its columns for a condition's table."""
        totals = self._final
        means, squares = totals.sums.numpy() / self.prompts_seen
        points = totals.errors.shape[1]
        for (name, _), mean in zip(self._row_keys, means, strict=True):
            if not np.isfinite(mean[:points]).all():
                raise ValueError(f"{name or 'bayes'} returned NaN or infinite predictions")
        ses, deltas = self._se(means, squares), totals.deltas.numpy() / self.prompts_seen
        medians = self._with_means(torch.from_numpy(_medians(totals.errors.numpy())).double())
        label_variance = float(totals.label_squares.mean()) / self.prompts_seen  # the mean of y²
        for row, (name, replicate) in enumerate(self._row_keys):
            mean, se = means[row], ses[row]
            columns = {"mse": mean[:points], "se": se[:points], "median": medians[row].numpy()}
            columns |= {"excess": mean[points : 2 * points], "excess_se": se[points : 2 * points]}
            for at, quantity in enumerate(_AVERAGES, 2 * points):
                columns |= {quantity: mean[at], f"{quantity}_se": se[at]}
            columns["label_variance"] = label_variance
            for baseline, delta in zip(_BASELINES, deltas[:, row], strict=True):
                columns[f"delta_{baseline}_at_k"] = delta
            yield name, columns | {"replicate": np.nan if replicate is None else replicate}

    def paired_se(self) -> pd.DataFrame:
        """Tabulate the standard error of the difference in MSE/D between each two estimators."""
        totals = self._final
        at = 2 * totals.errors.shape[1] + _AVERAGES.index("mse_per_dim")
        losses = totals.sums[0, :, at].numpy() / self.prompts_seen
        squares = totals.paired_squares.numpy() / self.prompts_seen
        ses = self._se(losses[:, None] - losses, squares)
        row_by_name = {
            name: row for row, (name, replicate) in enumerate(self._row_keys) if replicate is None
        }
        rows = list(row_by_name.values())
        return pd.DataFrame(
            ses[np.ix_(rows, rows)], index=list(row_by_name), columns=list(row_by_name)
        )

    def _se(self, means: NDArray[np.float64], squares: NDArray[np.float64]) -> NDArray[np.float64]:
        """Compute standard errors over prompts, from the means of values and of their squares."""
        return np.sqrt(np.maximum(squares - means**2, 0) / (self.prompts_seen - 1))


def _medians(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Medians along the last axis, which is reordered in place. `np.median` is far slower."""
    middle, odd = divmod(values.shape[-1], 2)
    values.partition(middle)
    return (values[..., : middle + odd].max(-1) + values[..., middle]) / 2
