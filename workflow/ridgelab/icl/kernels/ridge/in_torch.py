"""Ridge at every K in batched torch: for any device, and differentiable."""

from collections.abc import Iterator

import torch
from torch import Tensor


def predict(x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    return torch.stack([prediction for prediction, _, _ in _steps(x, y, noise_variance)], 1)


def posterior(x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    mean, variance, weights = (
        torch.stack(part, 1) for part in zip(*_steps(x, y, noise_variance), strict=True)
    )
    return torch.cat([mean[..., None], variance[..., 0], weights], 2)


def _steps(x: Tensor, y: Tensor, noise_variance: float) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Recursive least squares on a square root S of the posterior covariance (Potter's update).

    It has no factorisation, so a GPU never waits for the host. Updating S instead of SSᵀ keeps the
    covariance's small eigenvalues from being lost to rounding.
    """
    weights = torch.zeros_like(x[:, 0])
    root = torch.eye(x.shape[2], dtype=x.dtype, device=x.device).expand(len(x), -1, -1)
    for example, label in zip(x.unbind(1), y.unbind(1), strict=True):
        prediction = (example * weights).sum(1)
        f = example[:, None] @ root
        label_variance = noise_variance + f.square().sum(2, keepdim=True)
        yield prediction, label_variance, weights
        gain = (root * f).sum(2, keepdim=True) / label_variance
        weights = weights + gain[..., 0] * (label - prediction)[:, None]
        shrink = gain / (1 + (noise_variance / label_variance).sqrt())
        root = torch.addcmul(root, shrink, f, value=-1)
