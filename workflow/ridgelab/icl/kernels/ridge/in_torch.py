"""Ridge at every K in batched torch: for any device, and differentiable."""

import torch
from torch import Tensor

_MAX_CONDITION_NUMBER = 1e5  # of a prompt's first D examples, for QR to be used


def predict(x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    """Recursive least squares on a square root S of the posterior covariance (Potter's update).

    It has no factorisation, so a GPU never waits for the host. Updating S instead of SSᵀ keeps the
    covariance's small eigenvalues from being lost to rounding.
    """
    mean = torch.zeros_like(x[:, 0])
    root = _identity(x.shape[2], x).expand(len(x), -1, -1)
    predictions = []
    for example, label in zip(x.unbind(1), y.unbind(1), strict=True):
        predictions.append((example * mean).sum(1))
        f = example[:, None] @ root
        label_variance = noise_variance + f.square().sum(2, keepdim=True)
        gain = (root * f).sum(2, keepdim=True) / label_variance
        mean = mean + gain[..., 0] * (label - predictions[-1])[:, None]
        shrink = gain / (1 + (noise_variance / label_variance).sqrt())
        root = torch.addcmul(root, shrink, f, value=-1)
    return torch.stack(predictions, 1)


def by_svd(x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    """One SVD for each K: slow, and right for any σ² and any rank."""
    predictions = [torch.zeros_like(y[:, 0])]
    for k in range(1, x.shape[1]):
        left, values, right = torch.linalg.svd(x[:, :k], full_matrices=False)
        kept = values > values[:, :1] * max(k, x.shape[2]) * torch.finfo(x.dtype).eps
        values = values.where(kept, 1)
        scores = (y[:, None, :k] @ left)[:, 0] * (right @ x[:, k, :, None])[..., 0]
        predictions.append((scores * kept / (values + noise_variance / values)).sum(1))
    return torch.stack(predictions, 1)


def least_norm(x: Tensor, y: Tensor) -> Tensor:
    """The limit σ² → 0. Prompts that start with nearly dependent examples go by the SVD."""
    if x.is_meta:
        return _least_norm_by_qr(x, y)
    triangle = torch.linalg.qr(x.detach()[:, : x.shape[2]].mT, mode="r").R
    inverse = torch.linalg.solve_triangular(triangle, _identity(triangle.shape[1], x), upper=True)
    condition_number = x.detach().norm(dim=2).amax(1) * torch.linalg.matrix_norm(inverse)
    well_conditioned = condition_number < _MAX_CONDITION_NUMBER
    predictions = torch.zeros_like(y)
    if well_conditioned.any():
        predictions[well_conditioned] = _least_norm_by_qr(x[well_conditioned], y[well_conditioned])
    if not well_conditioned.all():
        predictions[~well_conditioned] = by_svd(x[~well_conditioned], y[~well_conditioned], 0.0)
    return predictions


def _least_norm_by_qr(x: Tensor, y: Tensor) -> Tensor:
    """Up to D examples, QR gives the Cholesky factor of XXᵀ without forming it.

    With those D examples as the basis, least squares on later ones is ridge with σ² = 1 around the
    exact fit to the first D.
    """
    dim = x.shape[2]
    basis, triangle = torch.linalg.qr(x[:, :dim].mT)
    innovations = torch.linalg.solve_triangular(triangle.mT, y[:, :dim, None], upper=False)
    early = (triangle.mT.tril(-1) @ innovations).squeeze(2)
    if x.shape[1] <= dim:
        return early
    later = torch.linalg.solve_triangular(triangle.mT, x[:, dim:] @ basis, upper=False, left=False)
    expected = (later @ y[:, :dim, None]).squeeze(2)
    return torch.cat([early, expected + predict(later, y[:, dim:] - expected, 1.0)], 1)


def _identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)
