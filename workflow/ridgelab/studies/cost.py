"""Rough costs of scoring and training, which decide where a job runs and what it asks for.

The formulas give nanoseconds on one core for one example of one prompt. They follow timings at D
from 2 to 1,024, and are meant to be right within a factor of a few. A prompt has K examples in D
dimensions. dMMSE averages over a pool of M (`size`) tasks, so its cost grows with M.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ridgelab.config import Setting
from ridgelab.icl.baselines.definition import Size, typical_cost
from ridgelab.icl.baselines.registry import BASELINES
from ridgelab.icl.distributions.registry import components_of, why_no_bayes
from ridgelab.studies.entries import Distribution, Estimator

DMMSE_RATE = 2e10  # prompts × K × D × M that one core does in a second, if it skips few tasks
LIBRARIES_MB = {"cpu": 1500, "cuda": 3500}  # torch on that device, with the batches in hand

_FLOPS = {"cpu": 1e10, "cuda": 1e12}  # cautious rates for a network
_ALWAYS = ("ridge", "dmmse")  # scored whether they are listed or not
_LITTLE_WORK = 8  # seconds: about what it takes to start CUDA and to load and check its kernels


@dataclass(frozen=True)
class Cost:
    """A job's work, in seconds on one core."""

    on_cpu: float  # work that stays on the CPU even in a job with a GPU: drawing, QR and SVDs
    on_device: float  # work that a GPU would take over

    @property
    def worth_a_card(self) -> bool:
        return self.on_device > _LITTLE_WORK

    def threads(self, device: str) -> int:
        """How many threads the job should have: a power of two that grows with its CPU work."""
        if device == "cuda":
            return _threads_for(self.on_cpu, seconds_each=4, most=4)
        return _threads_for(self.on_cpu + self.on_device, seconds_each=40, most=16)

    def minutes(self, device: str, threads: int) -> int:
        """The time to ask for. It has a fivefold margin, and counts a GPU as only 16 cores."""
        seconds = self.on_cpu / threads + self.on_device / (16 if device == "cuda" else threads)
        return math.ceil(5 * seconds / 60)


def estimate(
    setting: Setting,
    prompts: int,
    estimators: Sequence[Estimator],
    size: int = 0,
    distribution: Distribution | None = None,
) -> Cost:
    """Estimate the cost of scoring `estimators` on `prompts` prompts in all.

    The prompts come from `distribution`, or else from `gaussian` and a pool of `size` tasks. The
    scorer computes ridge, dMMSE and `bayes` wherever it can, so they count even if not listed.
    """
    dim, built_in = setting.dim, [each for each in estimators if each.built_in]
    declared = {BASELINES[each.function].ridge_penalty(**each.all_options) for each in built_in}
    penalties = {setting.noise_variance, *(each for each in declared if each is not None)}
    on_cpu = dim * (1000 if distribution else 25)  # to draw, perhaps by a network or a user's code
    on_cpu += sum(_factorisations(setting, penalty) for penalty in penalties)
    on_device = 7.5 * dim + 0.5 * dim**2  # to sum the errors, and for ridge's recursion
    on_device += _dmmse(dim, size) + _bayes(dim, distribution)
    sizes = Size(dim, setting.points, _dmmse(dim, size))
    on_device += sum(_other(each, sizes) for each in estimators if each.name not in _ALWAYS)
    examples = prompts * setting.points
    return Cost(1e-9 * examples * on_cpu, 1e-9 * examples * on_device)


def forward_seconds(weights: int, setting: Setting, device: str) -> float:
    """Estimate a network's time to predict one prompt, which has a token for each x and each y."""
    return 2 * weights * 2 * setting.points / _FLOPS[device]


def training_seconds(
    weights: int, setting: Setting, batch_size: int, steps: int, device: str
) -> float:
    return steps * (0.01 + 3 * batch_size * forward_seconds(weights, setting, device))


def _factorisations(setting: Setting, penalty: float) -> int:
    """The time of ridge where it cannot use its recursion: a QR at penalty 0, or else SVDs."""
    dim, rank = setting.dim, min(setting.dim, setting.points)
    if penalty == 0:
        return 1000 + 200 * dim + 10 * rank**2
    needs_svd = penalty < 1e-8 * dim or dim > max(256, 16 * setting.points)
    return 50_000 + 200 * dim * rank if needs_svd else 0


def _bayes(dim: int, distribution: Distribution | None) -> float:
    """The time of `bayes` on `distribution`. On `gaussian` or a pool, it is ridge or dMMSE."""
    if distribution is None:
        return 0
    family, options = distribution.built_in, distribution.all_options
    if family is None or why_no_bayes(family, options, dim):
        return 0
    components = components_of(family, options, dim)
    if family == "sign":
        return _dmmse(dim, components)
    return components * (40 + options.get("nonzeros", dim) ** 2)  # a ridge for each


def _other(estimator: Estimator, size: Size) -> float:
    """The time of an estimator other than ridge and dMMSE. For a user's model, it is a guess."""
    if not estimator.built_in:
        return typical_cost(size)
    return BASELINES[estimator.function].cost(size, **estimator.all_options)


def _dmmse(dim: int, size: int) -> float:
    return 1e9 * dim * size / DMMSE_RATE


def _threads_for(seconds: float, seconds_each: float, most: int) -> int:
    return min(most, 2 ** max(0, math.ceil(math.log2(seconds / seconds_each))))
