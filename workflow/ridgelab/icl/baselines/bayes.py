"""The posterior mean under each built-in prior: the best possible predictor on its distribution."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import torch
from torch import Tensor

from ridgelab.icl.baselines.forms import Known
from ridgelab.icl.distributions.registry import DISTRIBUTIONS
from ridgelab.icl.kernels import dispatch
from ridgelab.icl.predictor import Predictor

_TILE = {"cpu": 2**17, "other": 2**23}  # prompts × K × components at a time
# At σ² = 0 a mixture's limit is wanted. This share of the signal's variance stands in for it: just
# above the rounding of float32 labels, which would otherwise decide between components.
_LEAST_VARIANCE = 1e-12


def bayes(known: Known) -> Predictor:
    """For a distribution on which `why_no_bayes` has no objection."""
    assert known.distribution.family
    return globals()[str(DISTRIBUTIONS[known.distribution.family].bayes)](known)


def ridge(known: Known) -> Predictor:
    return known.ridge(known.noise_variance / _task_scale(known) ** 2)


def ridge_on_squares(known: Known) -> Predictor:
    def features(x: Tensor) -> Tensor:
        return x.double().square() / math.sqrt(3)

    predict = ridge(replace(known, x=features(known.x)))
    return lambda x, y: predict(features(x), y).to(x.dtype)


def dmmse(known: Known) -> Predictor:
    assert known.pool is not None
    scale = _task_scale(known)
    return known.dmmse(known.pool if scale == 1 else scale * known.pool.double())


def dmmse_over_all_signs(known: Known) -> Predictor:
    dim = known.x.shape[2]
    bits = torch.arange(2**dim)[:, None] >> torch.arange(dim) & 1
    signs = (2 * bits - 1).to(torch.promote_types(known.x.dtype, torch.float32))
    return known.dmmse(_task_scale(known) * signs)


def ridge_for_each_variance(known: Known) -> Predictor:
    def components(x: Tensor, y: Tensor) -> Iterator[Tensor]:
        for variance in known.distribution.options["variances"]:
            yield _predictive(known, x, y, variance)[None]

    return _mixture(components, _task_scale(known))


def ridge_for_each_support(known: Known) -> Predictor:
    nonzeros = known.distribution.options["nonzeros"]
    every_support = torch.tensor([*combinations(range(known.x.shape[2]), nonzeros)])
    every_support = every_support.to(known.device)

    def components(x: Tensor, y: Tensor) -> Iterator[Tensor]:
        features = x.movedim(2, 0).contiguous()
        at_once = max(1, _tile(x) // y.numel())
        for supports in every_support.split(at_once):
            xs = torch.stack([features[column] for column in supports.T], 3).flatten(0, 1)
            ys = y.repeat(len(supports), 1)
            yield _predictive(known, xs, ys, known.noise_variance).unflatten(0, (-1, len(x)))

    return _mixture(components, _task_scale(known))


def _mixture(components: Callable[[Tensor, Tensor], Iterator[Tensor]], scale: float) -> Predictor:
    """The posterior mean of equally likely components, by an online softmax over tiles of them.

    A tile (components, B, K, 2) holds each label's predictive mean and variance, for w ~ N(0, I).
    A context's marginal likelihood is the product of those densities, one label after another.
    """

    def on_chunk(x: Tensor, y: Tensor) -> Tensor:
        best = torch.full_like(y[:, 1:], -torch.inf)
        weight_sum = weighted_sum = torch.zeros_like(best)
        for tile in components(x, y):
            mean, variance = tile[..., 0], tile[..., :-1, 1]
            surprise = (y[:, :-1] - mean[..., :-1]).square() / variance + variance.log()
            log_likelihood = -0.5 * surprise.cumsum(2)
            higher = torch.maximum(best, log_likelihood.detach().amax(0))
            # Subnormal weights would be slow, and change nothing.
            shrink, weights = (best - higher).exp(), (log_likelihood - higher).clamp_min(-60).exp()
            weight_sum = shrink * weight_sum + weights.sum(0)
            weighted_sum = shrink * weighted_sum + (weights * mean[..., 1:]).sum(0)
            best = higher
        return torch.cat([torch.zeros_like(y[:, :1]), weighted_sum / weight_sum], 1)

    def predict(x: Tensor, y: Tensor) -> Tensor:
        size = max(1, _tile(x) // x.shape[1] // 16)
        chunks = zip(x.split(size), y.split(size), strict=True)
        results = [on_chunk(xs.double(), ys.double() / scale) for xs, ys in chunks]
        return (scale * torch.cat(results)).to(x.dtype)

    return predict


def _predictive(known: Known, x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    """For labels that have been divided by the task scale."""
    least = _LEAST_VARIANCE * known.distribution.options["input_scale"] ** 2
    variance = max(least, noise_variance / _task_scale(known) ** 2)
    return dispatch.ridge_posterior(x, y, variance, "float64", known.backend, width=2)


def _task_scale(known: Known) -> float:
    return known.distribution.options["task_scale"]


def _tile(x: Tensor) -> int:
    return _TILE["cpu" if x.is_cpu else "other"]
