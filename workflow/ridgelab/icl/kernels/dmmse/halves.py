"""The operands of the GPU kernel's product, such that x·w = x's unit · w's unit · their product.

Tensor cores multiply float32 with a third of its digits, but float16 exactly. So a float32 number
is written as the sum of a high and a low float16 half, and x·w = xl·wl + xl·wh + xh·wl + xh·wh is
one longer product. The small terms come first, where the sum so far does not round them away. The
first is as small as float32's rounding, and is kept only where it fits. Float64 is only padded.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

_EXPONENT_BITS = 0x7F800000  # of a float32
_SMALLEST_UNIT = 2.0**-126
_LARGEST_HALF = 2.0**8  # roughly. Halves are then exact to 2^-33 of it, and far from overflow.


def of_examples(x: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """(B, K, `width`) and (B, K). Each example has its own unit, so the batch has no effect."""
    if x.dtype == torch.float64:
        return _padded([x], width), torch.ones_like(x[..., 0])
    high, low, units = _split(x, x.abs().amax(2, keepdim=True))
    return _padded([low, low, high, high], width), units[..., 0]


def of_tasks(pool: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """(M, `width`), and one unit for the whole pool."""
    if pool.dtype == torch.float64:
        return _padded([pool], width), pool.new_ones(())
    high, low, unit = _split(pool, pool.abs().amax())
    return _padded([low, high, low, high], width), unit


def _split(values: Tensor, largest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The unit is a power of two, so to divide by it rounds nothing."""
    power = (largest.view(torch.int32) & _EXPONENT_BITS).view(torch.float32)
    unit = (power / _LARGEST_HALF).clamp_min(_SMALLEST_UNIT)
    scaled = values / unit
    high = scaled.half()
    return high, (scaled - high).half(), unit


def _padded(pieces: list[Tensor], width: int) -> Tensor:
    """Side by side, without the first piece if there is no room for it, and then zeros."""
    joined = torch.cat(pieces[-(width // pieces[0].shape[-1]) :], -1)
    return pad(joined, (0, width - joined.shape[-1]))
