"""Lasso at every K in batched torch: for any device, and differentiable."""

import torch
from torch import Tensor

from ridgelab.icl.kernels.lasso import DAMPING, MARGIN, STAGES, TOLERANCE, most_steps
from ridgelab.icl.transforms import readable


def weights(x: Tensor, y: Tensor, alpha: float) -> Tensor:
    path = [torch.zeros_like(x[:, 0])]
    gram, target = x.new_zeros(len(x), x.shape[2], x.shape[2]), torch.zeros_like(x[:, 0])
    for n in range(1, x.shape[1]):
        example = x[:, n - 1]
        gram = gram + example[:, :, None] * example[:, None]
        target = target + example * y[:, n - 1, None]
        w = _minimum_in_stages(gram.detach(), target.detach(), n * alpha, path[-1].detach())
        # A further Newton step is 0, and its derivative is that of the minimum.
        g = target - (gram * w[:, None]).sum(2)
        path.append(w + _newton_step(gram, g - g.detach(), w != 0))
    return torch.stack(path, 1)


def _minimum_in_stages(gram: Tensor, target: Tensor, penalty: float, w: Tensor) -> Tensor:
    largest = target.abs().amax(1, keepdim=True)
    for share in STAGES:
        w = _minimum(gram, target, (share * largest).clamp_min(penalty), w)
        if w.is_meta or readable(share * largest <= penalty).all():
            break
    return w


def _minimum(gram: Tensor, target: Tensor, penalty: Tensor, w: Tensor) -> Tensor:
    """Every prompt takes its own steps. One that has finished takes steps of 0."""
    signs, columns = w.sign(), torch.arange(w.shape[1], device=w.device)
    for _ in range(most_steps(w.shape[1])):
        terms = gram * w[:, None]
        g, allowed = target - terms.sum(2), TOLERANCE * (target.abs() + terms.abs().sum(2))
        settled = ((signs == 0) | ((g - penalty * signs).abs() <= allowed)).all(1, keepdim=True)
        misses = (g.abs() - penalty - MARGIN * allowed).where(signs == 0, 0)
        worst, joining = misses.max(1, keepdim=True)
        finished = settled & (worst <= 0)
        if w.is_meta or readable(finished).all():
            break
        signs = g.sign().where(settled & ~finished & (columns == joining), signs)
        step = _newton_step(gram, g - penalty * signs, (signs != 0) & ~finished)
        length, leaving = (-w / step).where(step * signs < 0, 1).min(1, keepdim=True)
        stays = (columns != leaving) | (length >= 1)
        w, signs = (w + length.clamp_max(1) * step) * stays, signs * stays
    return w


def _newton_step(gram: Tensor, gradient: Tensor, active: Tensor) -> Tensor:
    diagonal = (DAMPING * gram.diagonal(dim1=1, dim2=2)).where(active, 1)
    matrix = gram * (active[:, None] & active[:, :, None]) + diagonal.diag_embed()
    factor = torch.linalg.cholesky_ex(matrix).L
    return torch.cholesky_solve((gradient * active)[..., None], factor)[..., 0]
