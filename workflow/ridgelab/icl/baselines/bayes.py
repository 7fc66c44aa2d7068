"""The posterior mean under each built-in prior: the best possible predictor on its distribution.

A prior is the distribution of the task w, the weight vector behind a prompt's labels. x is (B, K,
D): B prompts of K examples in D dimensions. Every prior is scaled by `task_scale`. `DISTRIBUTIONS`,
in distributions/registry.py, names the function here that suits each prior.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import torch
from torch import Tensor

from ridgelab.icl.baselines.problem import Problem
from ridgelab.icl.distributions.registry import DISTRIBUTIONS
from ridgelab.icl.kernels import dispatch
from ridgelab.icl.predictor import Predictor

_TILE = {"cpu": 2**17, "other": 2**23}  # prompts × K × components at a time
# A mixture needs a positive noise variance, so it uses at least this fraction of the variance of
# each term wᵢxᵢ. That is just above the rounding of float32 labels, which would otherwise decide
# between components.
_LEAST_VARIANCE = 1e-12


def posterior_mean(problem: Problem) -> Predictor:
    """The Bayes predictor on the problem's distribution. Check first with `why_no_bayes`."""
    assert problem.distribution.family
    return globals()[str(DISTRIBUTIONS[problem.distribution.family].bayes)](problem)


def ridge(problem: Problem) -> Predictor:
    """For Gaussian tasks, with any distribution of x that does not depend on the task."""
    return problem.ridge(problem.noise_variance / _task_scale(problem) ** 2)


def ridge_on_squares(problem: Problem) -> Predictor:
    """For `quadratic`, whose labels are linear in x² / √3. The √3 makes the mean square 1."""

    def features(x: Tensor) -> Tensor:
        return x.double().square() / math.sqrt(3)

    predict = ridge(replace(problem, x=features(problem.x)))
    return lambda x, y: predict(features(x), y).to(x.dtype)


def dmmse(problem: Problem) -> Predictor:
    """For `pool`, a fixed set of tasks: dMMSE averages them, weighted by how well each fits."""
    assert problem.pool is not None
    scale = _task_scale(problem)
    return problem.dmmse(problem.pool if scale == 1 else scale * problem.pool.double())


def dmmse_over_all_signs(problem: Problem) -> Predictor:
    """For `sign`, whose weights are each ±1: dMMSE on the pool of all 2^D such tasks."""
    dim = problem.x.shape[2]
    bits = torch.arange(2**dim)[:, None] >> torch.arange(dim) & 1
    signs = (2 * bits - 1).to(torch.promote_types(problem.x.dtype, torch.float32))
    return problem.dmmse(_task_scale(problem) * signs)


def ridge_for_each_variance(problem: Problem) -> Predictor:
    """For `mixed_noise`: a mixture of ridges, one for each possible noise variance."""

    def components(x: Tensor, y: Tensor) -> Iterator[Tensor]:
        for noise_variance in problem.distribution.options["variances"]:
            yield _predictive(problem, x, y, noise_variance)[None]

    return _mixture(components, _task_scale(problem))


def ridge_for_each_support(problem: Problem) -> Predictor:
    """For `sparse`: a mixture of ridges, one for each set of weights that may be nonzero."""
    nonzeros = problem.distribution.options["nonzeros"]
    every_support = torch.tensor([*combinations(range(problem.x.shape[2]), nonzeros)])
    every_support = every_support.to(problem.device)

    def components(x: Tensor, y: Tensor) -> Iterator[Tensor]:
        features = x.movedim(2, 0).contiguous()
        at_once = max(1, _tile_size(x) // y.numel())
        for supports in every_support.split(at_once):
            xs = torch.stack([features[column] for column in supports.T], 3).flatten(0, 1)
            ys = y.repeat(len(supports), 1)
            yield _predictive(problem, xs, ys, problem.noise_variance).unflatten(0, (-1, len(x)))

    return _mixture(components, _task_scale(problem))


def _mixture(components: Callable[[Tensor, Tensor], Iterator[Tensor]], scale: float) -> Predictor:
    """Make the posterior mean for a prior that is a mixture of equally likely components.

    To bound memory, prompts are split into chunks, and `components` yields a chunk's components in
    groups, called tiles. A tile (components, B, K, 2) holds each label's predictive mean and
    variance, for w ~ N(0, I). A component's weight is the product of those densities over the
    earlier labels, normalised by an online softmax over the tiles.
    """

    def on_chunk(x: Tensor, y: Tensor) -> Tensor:
        # Labels 0 … j − 1 weigh the predictions of label j, hence the slices [:-1] and [1:].
        # Label 0 has no examples before it, and is predicted as 0.
        running_max = torch.full_like(y[:, 1:], -torch.inf)
        weight_sum = weighted_sum = torch.zeros_like(running_max)
        for tile in components(x, y):
            mean, variance = tile[..., 0], tile[..., :-1, 1]
            surprise = (y[:, :-1] - mean[..., :-1]).square() / variance + variance.log()
            log_likelihood = -0.5 * surprise.cumsum(2)
            new_max = torch.maximum(running_max, log_likelihood.detach().amax(0))
            # Subnormal weights would be slow, and change nothing.
            shrink, weights = (
                (running_max - new_max).exp(),
                (log_likelihood - new_max).clamp_min(-60).exp(),
            )
            weight_sum = shrink * weight_sum + weights.sum(0)
            weighted_sum = shrink * weighted_sum + (weights * mean[..., 1:]).sum(0)
            running_max = new_max
        return torch.cat([torch.zeros_like(y[:, :1]), weighted_sum / weight_sum], 1)

    def predict(x: Tensor, y: Tensor) -> Tensor:
        size = max(1, _tile_size(x) // x.shape[1] // 16)  # so a tile can hold 16 components
        chunks = zip(x.split(size), y.split(size), strict=True)
        results = [on_chunk(xs.double(), ys.double() / scale) for xs, ys in chunks]
        return (scale * torch.cat(results)).to(x.dtype)

    return predict


def _predictive(problem: Problem, x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    """Ridge's predictive mean and variance, (B, K, 2), for labels divided by the task scale."""
    least = _LEAST_VARIANCE * problem.distribution.options["input_scale"] ** 2
    scaled_noise = max(least, noise_variance / _task_scale(problem) ** 2)
    # width=2 asks for the mean and the variance alone, without the D weights.
    return dispatch.ridge_posterior(x, y, scaled_noise, "float64", problem.backend, width=2)


def _task_scale(problem: Problem) -> float:
    return problem.distribution.options["task_scale"]


def _tile_size(x: Tensor) -> int:
    return _TILE["cpu" if x.is_cpu else "other"]
