"""Built-in estimators that assume a prompt's task (its weights w) is in or near a fixed pool."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ridgelab.icl.baselines.definition import estimator
from ridgelab.icl.distributions.registry import rank_of_x
from ridgelab.icl.options import real

if TYPE_CHECKING:
    from torch import Tensor

    from ridgelab.icl.baselines.problem import Problem
    from ridgelab.icl.predictor import Predictor

_CHUNK_VALUES = 2**22  # the most numbers in a chunk's K × K covariance matrices
_LEAST_PIVOT = 1e-14  # the least noise in a Cholesky pivot, as a fraction of its diagonal entry


@estimator(label="dMMSE", style=1, needs_pool=True)
def dmmse(problem: Problem) -> Predictor:
    """The discrete minimum mean squared error estimator: the pool's tasks, weighted by fit."""
    assert problem.pool is not None
    return problem.dmmse(problem.pool)


@estimator(
    label="smoothed dMMSE",
    style=8,
    options={"variance": real(0.1, 0, 1e6)},
    cost=lambda size, variance: (
        size.scoring_time + size.points * (size.points + size.dim) + 3 * size.dmmse_time
    ),
    needs_pool=True,
)
def smoothed_dmmse(problem: Problem, variance: float) -> Predictor:
    """The posterior mean when a task is one from the pool plus N(0, variance · I).

    Given the pool's task w, y is N(Xw, LLᵀ) with LLᵀ = variance · XXᵀ + σ²I. So L⁻¹ turns the
    prompt into one for plain dMMSE with unit noise. L is triangular, so no later example is read.
    """
    import torch

    from ridgelab.icl.kernels import dispatch

    noise_variance, pool, backend = problem.noise_variance, problem.pool, problem.backend
    assert pool is not None
    if variance == 0:
        return dmmse(problem)
    # With almost no noise, as many examples as x's rank determine the task, and L is singular
    # beyond them. So later predictions are those of least squares.
    noiseless, exact_fit = noise_variance < 1e-10 * variance, problem.ridge(0)
    options = problem.distribution.options if problem.distribution.family else {}

    def by_whitening(x: Tensor, y: Tensor) -> Tensor:
        identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
        signal = variance * x @ x.mT
        # With no noise, a repeated example would leave a pivot of rounding alone, of either sign.
        diagonal = (_LEAST_PIVOT * signal).clamp_min(max(noise_variance, 1e-100))
        factor = torch.linalg.cholesky_ex(signal + diagonal * identity).L
        white = torch.linalg.solve_triangular(factor, torch.cat([x, y[..., None]], 2), upper=False)
        expected = dispatch.dmmse(white[..., :-1], white[..., -1], pool, 1.0, "float64", backend)
        from_context = (factor.tril(-1) @ white[..., -1:])[..., 0]
        return from_context + factor.diagonal(dim1=1, dim2=2) * expected

    def predict(x: Tensor, y: Tensor) -> Tensor:
        points = rank_of_x(options, x.shape[2]) if noiseless else x.shape[1]
        size = max(1, _CHUNK_VALUES // points**2)
        chunks = zip(*(part[:, :points].double().split(size) for part in (x, y)), strict=True)
        early = torch.cat([by_whitening(*chunk) for chunk in chunks]).to(x.dtype)
        return torch.cat([early, exact_fit(x, y)[:, points:]], 1) if noiseless else early

    return predict
