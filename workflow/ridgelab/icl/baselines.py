"""The estimators that the config can name. Each is a factory, as a user's own estimator is.

Their predictors are for the condition's own prompts, which they do not check. Each chooses its
precision when it is made, so that no result depends on how prompts are batched.
"""

import torch
from torch import Tensor

from ridgelab.icl.kernels import dispatch, precision
from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import BLOCK

_SAMPLE_VALUES = 2**20  # the most numbers that are drawn to choose a precision


def ridge(condition: Condition, pool: Tensor | None) -> Predictor:
    variance = condition.noise_variance
    arithmetic = precision.for_ridge(*_precision_sample(condition, pool), variance)
    return lambda x, y: dispatch.ridge(x, y, variance, arithmetic, condition.backend)


def dmmse(condition: Condition, pool: Tensor) -> Predictor:
    variance, tasks = condition.noise_variance, pool.to(condition.device)
    arithmetic = precision.for_dmmse(*_precision_sample(condition, pool), pool, variance)
    return lambda x, y: dispatch.dmmse(x, y, tasks, variance, arithmetic, condition.backend)


def least_squares(condition: Condition, pool: Tensor) -> Predictor:
    """Ordinary least squares. With fewer examples than dimensions, it is of minimum norm."""
    return lambda x, y: dispatch.ridge(x, y, 0, "float64", condition.backend)


def gradient_descent(
    condition: Condition, pool: Tensor, steps: int = 10, step_size: float | None = None
) -> Predictor:
    """`steps` steps from w = 0 on ‖Xw − y‖² / 2n, over the n examples of each context.

    The default step is n / (1 + ‖XᵀX‖), in Frobenius' norm. It is below 1 / λmax, so never
    diverges; without the 1 it would fit one example exactly, with an error of infinite mean.
    """

    def predict(x: Tensor, y: Tensor) -> Tensor:
        predictions = torch.zeros_like(y)
        gram, target = x.new_zeros(len(x), x.shape[2], x.shape[2]), torch.zeros_like(x[:, :1])
        for n in range(1, x.shape[1]):
            example = x[:, n - 1 : n]
            gram, target = gram + example.mT * example, target + y[:, n - 1, None, None] * example
            rate = step_size / n if step_size else 1 / (1 + gram.norm(dim=(1, 2), keepdim=True))
            w = torch.zeros_like(target)
            for _ in range(steps):
                w = w - rate * (w @ gram - target)
            predictions[:, n] = (w[:, 0] * x[:, n]).sum(1)
        if step_size and not predictions.isfinite().all():
            raise ValueError(
                f"gradient_descent diverged: lower step_size from {step_size:g}, or leave it out"
            )
        return predictions

    return predict


def smoothed_dmmse(condition: Condition, pool: Tensor, variance: float = 0.1) -> Predictor:
    """The posterior mean when a task is one from the pool plus N(0, variance · I).

    Given the pool's task w, y is N(Xw, LLᵀ) with LLᵀ = variance · XXᵀ + σ²I. So L⁻¹ turns the
    prompt into one for plain dMMSE with unit noise, and, being triangular, keeps it causal.
    """
    noise, backend = condition.noise_variance, condition.backend
    if variance == 0:
        return dmmse(condition, pool)

    def by_whitening(x: Tensor, y: Tensor) -> Tensor:
        identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
        factor = torch.linalg.cholesky_ex(variance * x @ x.mT + noise * identity).L
        white = torch.linalg.solve_triangular(factor, torch.cat([x, y[..., None]], 2), upper=False)
        expected = dispatch.dmmse(white[..., :-1], white[..., -1], pool, 1.0, "float64", backend)
        from_context = (factor.tril(-1) @ white[..., -1:])[..., 0]
        return from_context + factor.diagonal(dim1=1, dim2=2) * expected

    def predict(x: Tensor, y: Tensor) -> Tensor:
        # With almost no noise, D examples determine the task and L is singular beyond them, so
        # later predictions are those of least squares.
        noiseless = noise < 1e-10 * variance
        points = x.shape[2] if noiseless else x.shape[1]
        size = max(1, 2**22 // points**2)
        chunks = zip(*(part[:, :points].double().split(size) for part in (x, y)), strict=True)
        early = torch.cat([by_whitening(*chunk) for chunk in chunks]).to(x.dtype)
        if not noiseless:
            return early
        return torch.cat([early, least_squares(condition, pool)(x, y)[:, points:]], 1)

    return predict


def _precision_sample(condition: Condition, pool: Tensor | None) -> tuple[Tensor, Tensor]:
    """The first prompts of every distribution, from which a predictor's precision is chosen.

    Later prompts may hold somewhat larger values, for which the limits in `precision` leave room.
    """
    count = max(1, min(BLOCK, _SAMPLE_VALUES // (condition.points * condition.dim)))
    x, y = zip(*(each.draw(count) for each in condition.samplers(pool).values()), strict=True)
    return torch.cat(x), torch.cat(y)
