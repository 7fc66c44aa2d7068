"""dMMSE at every K in batched torch: for any device, and differentiable."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

_TILE = {"cpu": 2**17, "other": 2**24}  # prompts × tasks at a time
_FLOOR = -60.0  # of a weight's logarithm: subnormal weights are slow, and change nothing


def predict(x: Tensor, y: Tensor, pool: Tensor, noise_variance: float) -> Tensor:
    if len(pool) <= _tile_size(x):
        _, mass, moment = _sums(x, y, pool, noise_variance)
        return moment / mass
    return _TiledSoftmax.apply(x, y, pool, noise_variance)


def _tile_size(x: Tensor) -> int:
    return max(32, _TILE["cpu" if x.is_cpu else "other"] // len(x))


def _weight(best: Tensor, error: Tensor, noise_variance: float) -> Tensor:
    if noise_variance == 0:
        return (error == best).to(error.dtype)
    return ((best - error) / (2 * noise_variance)).clamp_min_(_FLOOR).exp_()


def _sums(x: Tensor, y: Tensor, tasks: Tensor, variance: float) -> tuple[Tensor, Tensor, Tensor]:
    """For each prompt and K: the least squared error, Σ weight and Σ weight · prediction."""
    error = x.new_zeros(len(x), len(tasks))
    bests, masses, moments = [], [], []
    for k in range(x.shape[1]):
        prediction = x[:, k] @ tasks.T
        bests.append(error.detach().amin(1, keepdim=True))
        weight = _weight(bests[-1], error, variance)
        masses.append(weight.sum(1))
        moments.append((weight * prediction).sum(1))
        residual = y[:, k, None] - prediction
        error = torch.addcmul(error, residual, residual)
    return torch.cat(bests, 1), torch.stack(masses, 1), torch.stack(moments, 1)


class _TiledSoftmax(torch.autograd.Function):
    """An online softmax over tiles. The gradient visits them again, so as to store none."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, pool: Tensor, variance: float) -> Tensor:
        best = torch.full_like(y, torch.inf)
        mass, moment = (torch.zeros_like(y, dtype=torch.float64) for _ in range(2))
        for tasks in pool.split(_tile_size(x)):
            tile_best, tile_mass, tile_moment = _sums(x, y, tasks, variance)
            lower = torch.minimum(best, tile_best)
            old, new = _weight(lower, best, variance), _weight(lower, tile_best, variance)
            mass, moment = old * mass + new * tile_mass, old * moment + new * tile_moment
            best = lower
        result = (moment / mass).to(x.dtype)
        ctx.variance = variance
        ctx.save_for_backward(x, y, pool, best, mass, result)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Any:
        x, y, pool, best, mass, result = (tensor.detach() for tensor in ctx.saved_tensors)
        x, y, upstream = x.requires_grad_(), y.requires_grad_(), upstream.detach()
        pool_gradient, size = torch.zeros_like(pool), _tile_size(x)
        for start in range(0, len(pool), size):
            tasks = pool[start : start + size].requires_grad_()
            with torch.enable_grad():
                tile_best, tile_mass, tile_moment = _sums(x, y, tasks, ctx.variance)
                # The quotient rule: d(moment / mass) = (d moment − result · d mass) / mass.
                scale = upstream * _weight(best, tile_best, ctx.variance) / mass
                (scale * (tile_moment - result * tile_mass)).sum().backward()
            pool_gradient[start : start + size] = tasks.grad
        return x.grad, y.grad, pool_gradient, None
