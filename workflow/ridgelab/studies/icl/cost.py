"""Rough costs of a condition, which decide where it runs and what it asks a cluster for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ridgelab.config.entries import Estimator
from ridgelab.config.icl import Setting

DMMSE_RATE = 2e10  # of prompts × K × D × M a second, on one core

# Other work on a prompt, as the number of dMMSE's tasks that take as long.
_DRAWING = 500
_REDUCING = 150
_TORCH_PATH = 2000
_SVD_PATH = 20_000
_DESCENT_STEP = 200

_LITTLE_WORK = 8  # seconds: about what it takes to start CUDA and to load and check its kernels


@dataclass(frozen=True)
class Cost:
    """In seconds on one core. A card takes over the computing, and never the drawing."""

    drawing: float
    computing: float

    @property
    def worth_a_card(self) -> bool:
        return self.computing > _LITTLE_WORK

    def threads(self, device: str) -> int:
        if device == "cuda":
            return _threads_for(self.drawing, seconds_each=4, most=4)
        return _threads_for(self.drawing + self.computing, seconds_each=40, most=16)

    def minutes(self, device: str) -> int:
        """With a fivefold margin, and taking a card for no more than 16 cores."""
        threads = self.threads(device)
        seconds = self.drawing / threads + self.computing / (16 if device == "cuda" else threads)
        return math.ceil(5 * seconds / 60)


def estimate(setting: Setting, size: int, prompts: int, estimators: Sequence[Estimator]) -> Cost:
    """For `prompts` on each of the two distributions, and a pool of `size` tasks."""
    tasks = size + _REDUCING + 10 * setting.dim
    if setting.noise_variance < 1e-8 * setting.dim:  # where ridge has no fused kernel
        tasks += _SVD_PATH if setting.noise_variance else _TORCH_PATH
    tasks += sum(_tasks_for(e, size) for e in estimators if e.name not in ("ridge", "dmmse"))
    seconds_a_task = 2 * prompts * setting.points * setting.dim / DMMSE_RATE
    return Cost(_DRAWING * seconds_a_task, tasks * seconds_a_task)


def _tasks_for(estimator: Estimator, size: int) -> int:
    if estimator.function == "gradient_descent":
        return _DESCENT_STEP * estimator.all_options["steps"]
    passes_over_pool = {"dmmse": 1, "bayes": 1, "smoothed_dmmse": 3}.get(estimator.function, 0)
    return _TORCH_PATH + passes_over_pool * size


def _threads_for(seconds: float, seconds_each: float, most: int) -> int:
    return min(most, 2 ** max(0, math.ceil(math.log2(seconds / seconds_each))))
