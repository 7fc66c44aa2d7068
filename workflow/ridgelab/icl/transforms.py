"""Tell whether autograd, or a transform such as `torch.vmap`, is following a tensor."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.func import debug_unwrap


def is_transformed(tensor: Tensor) -> bool:
    """Whether a transform has wrapped the tensor. `torch.func.grad` wraps even constants."""
    result = tensor.detach()
    return debug_unwrap(result) is not result


def is_followed(tensor: Tensor) -> bool:
    """Whether autograd or a transform tracks the tensor, so only torch may compute with it."""
    needs_gradient = torch.is_grad_enabled() and tensor.requires_grad
    return needs_gradient or is_transformed(tensor) or unpack_dual(tensor).tangent is not None


def readable(tensor: Tensor) -> Tensor:
    """Unwrap a tensor so that its values can be checked. Never compute with the result.

    Under `vmap`, the result holds the values of all the mapped calls.
    """
    return debug_unwrap(tensor.detach())
