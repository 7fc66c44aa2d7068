"""Gradient descent at every K, in batched torch: for any device, and differentiable.

It takes whichever of two forms has the smaller matrices, K × K or D × D, so that no array is larger
than the prompts.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad


def weights(x: Tensor, y: Tensor, steps: int, step_size: float | None) -> Tensor:
    """(B, K, D): row n is the result of `steps` steps from 0 on the first n examples."""
    descend = _by_residuals if x.shape[1] <= x.shape[2] else _by_gram_matrices
    return pad(descend(x[:, :-1], y[:, :-1], steps, step_size), (0, 0, 1, 0))


def _by_residuals(x: Tensor, y: Tensor, steps: int, step_size: float | None) -> Tensor:
    """Every n at once. Row n of the residuals is masked to the examples of its context."""
    if step_size:
        rates = step_size / torch.arange(1, x.shape[1] + 1, dtype=x.dtype, device=x.device)
    else:  # XᵀX has the norm of XXᵀ, whose top left corner belongs to each context
        squares = (x @ x.mT).square().cumsum(1).cumsum(2).diagonal(dim1=1, dim2=2)
        # The root has no derivative at 0, where the examples are 0 and the rate does not matter.
        rates = 1 / (1 + squares.clamp_min(torch.finfo(x.dtype).tiny).sqrt())
    w = torch.zeros_like(x)
    for _ in range(steps):
        w = w - rates[..., None] * ((w @ x.mT - y[:, None]).tril() @ x)
    return w


def _by_gram_matrices(x: Tensor, y: Tensor, steps: int, step_size: float | None) -> Tensor:
    """One n after another, from running sums of XᵀX and Xᵀy."""
    path = []
    gram, target = x.new_zeros(len(x), x.shape[2], x.shape[2]), torch.zeros_like(x[:, :1])
    for n in range(1, x.shape[1] + 1):
        example = x[:, n - 1 : n]
        gram, target = gram + example.mT * example, target + y[:, n - 1, None, None] * example
        rate = step_size / n if step_size else 1 / (1 + gram.norm(dim=(1, 2), keepdim=True))
        w = torch.zeros_like(target)
        for _ in range(steps):
            w = w - rate * (w @ gram - target)
        path.append(w)
    return torch.cat(path, 1)
