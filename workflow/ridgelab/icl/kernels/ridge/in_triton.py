"""Ridge at every K on a GPU, in one pass that keeps each prompt's posterior in registers."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from ridgelab.icl.kernels import interpreter


class Tile(NamedTuple):
    """All that the compiled kernel depends on, apart from the dtype."""

    dim: int
    width: int  # D, rounded up to a power of two
    prompts: int  # in each program
    warps: int


def tile(dim: int, dtype: torch.dtype) -> Tile:
    """The tile in which a thread holds at most 256 bytes of a prompt's D × D matrix."""
    width = triton.next_power_of_2(dim)
    threads_per_prompt = max(1, width**2 * dtype.itemsize // 256)
    warps = max(1, threads_per_prompt // 32)
    return Tile(dim, width, 32 * warps // threads_per_prompt * interpreter.WIDENING, warps)


def predict(x: Tensor, y: Tensor, noise_variance: float) -> Tensor:
    """x (B, K, D) and y (B, K) are contiguous and of one dtype; `noise_variance` is positive."""
    prompts, points, dim = x.shape
    shape, out = tile(dim, x.dtype), torch.empty_like(y)
    variance = x.new_full((1,), noise_variance)  # Triton would round a Python float to float32
    _ridge[(triton.cdiv(prompts, shape.prompts),)](
        x, y, variance, out, prompts, points, dim, shape.width, shape.prompts, num_warps=shape.warps
    )
    return out


@triton.jit(do_not_specialize=["prompts", "points"])
def _ridge(
    xs: tl.tensor,
    ys: tl.tensor,
    noise_variance: tl.tensor,
    out: tl.tensor,
    prompts: int,
    points: int,
    DIM: tl.constexpr,
    WIDTH: tl.constexpr,
    PROMPTS: tl.constexpr,
) -> None:
    """Potter's update of a square root of the posterior covariance, as in `in_torch.predict`.

    The prompt is each tensor's last axis, which Triton spreads over the threads first. Sums over
    the other axes then stay within a thread, as far as the matrices fit.
    """
    rows = tl.program_id(0).to(tl.int64) * PROMPTS + tl.arange(0, PROMPTS)
    dims = tl.arange(0, WIDTH)
    live = rows < prompts
    dtype = xs.dtype.element_ty
    variance = tl.load(noise_variance)
    mean = tl.zeros((WIDTH, PROMPTS), dtype)
    identity = (dims[:, None] == dims[None, :]).to(dtype)
    root = tl.broadcast_to(identity[:, :, None], (WIDTH, WIDTH, PROMPTS))
    for k in range(points):
        at = rows * points + k
        present = live[None, :] & (dims[:, None] < DIM)
        x = tl.load(xs + at[None, :] * DIM + dims[:, None], present, 0)
        label = tl.load(ys + at, live, 0)
        prediction = tl.sum(x * mean, 0)
        tl.store(out + at, prediction, live)
        f = tl.sum(x[:, None, :] * root, 0)
        label_variance = variance + tl.sum(f * f, 0)
        gain = tl.sum(root * f[None, :, :], 1) * (1 / label_variance)[None, :]
        mean += gain * (label - prediction)[None, :]
        shrink = gain * (1 / (1 + tl.sqrt(variance / label_variance)))[None, :]
        root -= shrink[:, None, :] * f[None, :, :]
