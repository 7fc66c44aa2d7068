"""Tell whether autograd, or a transform such as `torch.vmap`, is following a tensor."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.func import debug_unwrap


def is_transformed(tensor: Tensor) -> bool:
    """Inside `torch.func.grad` this holds for constants too, since every result is wrapped."""
    result = tensor.detach()
    return debug_unwrap(result) is not result


def is_followed(tensor: Tensor) -> bool:
    """If so, only torch's own operations may compute with it."""
    needs_gradient = torch.is_grad_enabled() and tensor.requires_grad
    return needs_gradient or is_transformed(tensor) or unpack_dual(tensor).tangent is not None


def readable(tensor: Tensor) -> Tensor:
    """The values, to check and never to compute with. Under `vmap` they are those of every call."""
    return debug_unwrap(tensor.detach())
