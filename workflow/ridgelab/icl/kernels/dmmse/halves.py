"""Write x and w in float16 pieces, so that tensor cores compute x·w to float32's accuracy.

Tensor cores round float32 operands to under half of their digits, but multiply float16 exactly. So
a float32 number is divided by a power of two, its unit, and written as the sum of a high and a low
float16 half. Then x·w = x's unit · w's unit · (xl·wl + xl·wh + xh·wl + xh·wh), and the bracket is
one longer dot product. Its small terms come first, where the sum so far does not round them away.
xl·wl is as small as float32's rounding, and is kept only if the width has room for it. Float64 is
only padded with zeros.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

_EXPONENT_BITS = 0x7F800000  # of a float32
_SMALLEST_UNIT = 2.0**-126
# The largest value is scaled to about this. The halves are then exact to 2^-33 of it, and far from
# overflow.
_LARGEST_HALF = 2.0**8


def of_examples(x: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The operands (B, K, `width`) and their units (B, K).

    Each example has its own unit, so that no result depends on the rest of the batch.
    """
    if x.dtype == torch.float64:
        return _padded([x], width), torch.ones_like(x[..., 0])
    high, low, units = _split(x, x.abs().amax(2, keepdim=True))
    return _padded([low, low, high, high], width), units[..., 0]


def of_tasks(pool: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The operands (M, `width`), and one unit for the whole pool."""
    if pool.dtype == torch.float64:
        return _padded([pool], width), pool.new_ones(())
    high, low, unit = _split(pool, pool.abs().amax())
    return _padded([low, high, low, high], width), unit


def _split(values: Tensor, largest: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The high half, the low half and the unit: a power of two, so dividing by it is exact."""
    power = (largest.view(torch.int32) & _EXPONENT_BITS).view(torch.float32)
    unit = (power / _LARGEST_HALF).clamp_min(_SMALLEST_UNIT)
    scaled = values / unit
    high = scaled.half()
    return high, (scaled - high).half(), unit


def _padded(pieces: list[Tensor], width: int) -> Tensor:
    """Join the pieces, dropping the first if `width` has no room for it, and pad with zeros."""
    joined = torch.cat(pieces[-(width // pieces[0].shape[-1]) :], -1)
    return pad(joined, (0, width - joined.shape[-1]))
