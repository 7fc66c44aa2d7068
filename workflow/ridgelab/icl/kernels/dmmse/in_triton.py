"""dMMSE at every K on a GPU, shaped like flash attention: prompts are queries, and tasks keys.

A program takes a tile of prompts, one part of the pool and one window of K. For each prompt and K
it keeps the least error (`best`), Σ weight (`mass`) and Σ weight · product (`moment`). A second
kernel merges the parts in order. Where the pool is cut depends on M alone, so no result depends on
the batch.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.runtime import driver

from ridgelab.icl.kernels import interpreter
from ridgelab.icl.kernels.dmmse import halves

_MOST_PARTS = 256
_WINDOW = 16  # values of K whose running sums a program keeps in registers
_LAUNCH_VALUES = 2**26  # the most numbers in one launch's operands and sums, to bound the memory
_MERGE_BLOCK = 256  # predictions that each program of `_merge_parts` finishes
_INTERPRETED = tl.constexpr(interpreter.ACTIVE)


class Tile(NamedTuple):
    """All that the compiled kernels depend on, apart from the dtype."""

    width: int  # of the product's operands
    prompts: int
    tasks: int


def tile(dim: int, dtype: torch.dtype) -> Tile:
    terms, side = (3 * dim, 64) if dtype == torch.float32 else (dim, 32)
    return Tile(max(16, triton.next_power_of_2(terms)), side * interpreter.WIDENING, side)


def _compiler_options(shape: Tile, operands: torch.dtype) -> dict[str, int]:
    # Loading the next example in advance takes a second buffer, and wide operands leave no room for
    # one.
    stages = 2 if shape.width * operands.itemsize <= 128 else 1
    if operands == torch.float64:
        return {"num_warps": 8, "num_stages": stages}
    options = {"num_warps": 4, "num_stages": stages}
    # With 168 registers, a multiprocessor holds three programs instead of two. Only Hopper, whose
    # tensor cores read their operands from shared memory, gets that low without spilling.
    if shape.width <= 32 and not interpreter.ACTIVE:
        options |= {"maxnreg": 168} if driver.active.get_current_target().arch == 90 else {}
    return options


def predict(
    x: Tensor, y: Tensor, pool: Tensor, noise_variance: float, smallest_part: int = 1024
) -> Tensor:
    """x (B, K, D), y (B, K) and `pool` (M, D) are contiguous and of one dtype; σ² is positive.

    Parts are short, so that even a small batch makes enough programs to fill the card.
    """
    _, points, dim = x.shape
    size, shape = len(pool), tile(dim, x.dtype)
    part_size = smallest_part * triton.cdiv(size, smallest_part * _MOST_PARTS)
    parts = triton.cdiv(size, part_size)
    tiles = max(1, _LAUNCH_VALUES // (shape.prompts * points * (shape.width + 3 * parts)))
    # A task weighs 2^(−sharpness · error). In float32 the residuals are scaled beforehand, which
    # saves the kernel a product; in float64 their squares might then overflow.
    sharpness = min(math.log2(math.e) / 2 / noise_variance, torch.finfo(x.dtype).max)
    residual_scale = math.sqrt(sharpness) if x.dtype == torch.float32 else 1.0
    sharpness_on_device = x.new_full((1,), sharpness)  # only the float64 kernels use it
    tasks, task_unit = halves.of_tasks(pool, shape.width)
    out = torch.empty_like(y)
    for xs, ys, outs in zip(*(t.split(tiles * shape.prompts) for t in (x, y, out)), strict=True):
        examples, units = halves.of_examples(xs, shape.width)
        units = units * task_unit
        sums = x.new_empty(parts, 3, *ys.shape)
        grid = (triton.cdiv(len(xs), shape.prompts), parts, triton.cdiv(points, _WINDOW))
        _sum_over_part[grid](
            examples=examples,
            units=units * residual_scale,
            labels=ys * residual_scale,
            pool=tasks,
            sharpness_pointer=sharpness_on_device,
            sums=sums,
            prompts=len(xs),
            points=points,
            size=size,
            part_size=part_size,
            WIDTH=shape.width,
            PROMPTS=shape.prompts,
            TASKS=shape.tasks,
            WINDOW=_WINDOW,
            **_compiler_options(shape, tasks.dtype),
        )
        _merge_parts[(triton.cdiv(ys.numel(), _MERGE_BLOCK),)](
            sums, units, sharpness_on_device, outs, ys.numel(), parts, _MERGE_BLOCK
        )
    return out


@triton.jit(do_not_specialize=["prompts", "points", "size", "part_size"])
def _sum_over_part(
    examples: tl.tensor,
    units: tl.tensor,
    labels: tl.tensor,
    pool: tl.tensor,
    sharpness_pointer: tl.tensor,
    sums: tl.tensor,
    prompts: int,
    points: int,
    size: int,
    part_size: int,
    WIDTH: tl.constexpr,
    PROMPTS: tl.constexpr,
    TASKS: tl.constexpr,
    WINDOW: tl.constexpr,
) -> None:
    """For each prompt and K: the least error, Σ weight and Σ weight · product, over one part.

    A task's prediction is unit · product, and its error the sum of its squared residuals so far.
    A launch's own arrays are small, so only offsets into the pool need 64 bits.
    """
    rows = tl.program_id(0) * PROMPTS + tl.arange(0, PROMPTS)
    starts = tl.minimum(rows, prompts - 1) * points  # rows past the batch repeat its last prompt
    part, first_k = tl.program_id(1), tl.program_id(2) * WINDOW
    dims, ks = tl.arange(0, WIDTH), first_k + tl.arange(0, WINDOW)
    sharpness = tl.load(sharpness_pointer)
    dtype = labels.dtype.element_ty
    zeros = tl.zeros((PROMPTS, WINDOW), dtype)
    best, mass, moment = zeros + float("inf"), zeros, zeros
    skipped = part.to(tl.int64) * part_size
    pool += skipped * WIDTH
    length = tl.minimum(size - skipped, part_size).to(tl.int32)
    for first in range(0, length, TASKS):
        tasks = tl.arange(0, TASKS)[None, :] + first
        w = tl.load(pool + tasks * WIDTH + dims[:, None], tasks < length, 0)
        error = tl.zeros((PROMPTS, TASKS), dtype) + tl.where(tasks < length, 0, float("inf"))
        for k in range(first_k):
            _, residual = _products_and_residuals(examples, units, labels, starts + k, dims, w)
            error += residual * residual
        tile_best, tile_mass, tile_moment = zeros, zeros, zeros
        for k in range(first_k, tl.minimum(first_k + WINDOW, points)):
            product, residual = _products_and_residuals(
                examples, units, labels, starts + k, dims, w
            )
            least = tl.min(error, 1)[:, None]
            weight = _weight(least, error, sharpness)
            here = ks[None, :] == k
            tile_best = tl.where(here, least, tile_best)
            tile_mass = tl.where(here, tl.sum(weight, 1)[:, None], tile_mass)
            tile_moment = tl.where(here, tl.sum(weight * product, 1)[:, None], tile_moment)
            error += residual * residual
        best, mass, moment = _merge(
            best, mass, moment, tile_best, tile_mass, tile_moment, sharpness
        )
    count = prompts * points
    place = sums + part * 3 * count + starts[:, None] + ks[None, :]
    live = (rows[:, None] < prompts) & (ks[None, :] < points)
    tl.store(place, best, live)
    tl.store(place + count, mass, live)
    tl.store(place + 2 * count, moment, live)


@triton.jit
def _products_and_residuals(
    examples: tl.tensor,
    units: tl.tensor,
    labels: tl.tensor,
    at: tl.tensor,
    dims: tl.tensor,
    w: tl.tensor,
) -> tuple[tl.tensor, tl.tensor]:
    """The products of one example from each prompt with the tasks, and their residuals."""
    x = tl.load(examples + at[:, None] * dims.shape[0] + dims[None, :])
    unit, label = tl.load(units + at)[:, None], tl.load(labels + at)[:, None]
    if _INTERPRETED:  # NumPy's float32 product may round a row according to its place in the tile
        product = tl.dot(x.to(tl.float64), w.to(tl.float64), out_dtype=tl.float64).to(label.dtype)
    else:
        product = tl.dot(x, w, out_dtype=label.dtype)
    return product, unit * product - label


@triton.jit
def _weight(best: tl.tensor, error: tl.tensor, sharpness: tl.tensor) -> tl.tensor:
    gap = best - error
    if gap.dtype == tl.float64:
        gap *= sharpness
    return tl.exp2(gap)


@triton.jit
def _merge(
    best: tl.tensor,
    mass: tl.tensor,
    moment: tl.tensor,
    new_best: tl.tensor,
    new_mass: tl.tensor,
    new_moment: tl.tensor,
    sharpness: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The sums over two sets of tasks, with weights relative to the best task of both."""
    lower = tl.minimum(best, new_best)
    old, new = _weight(lower, best, sharpness), _weight(lower, new_best, sharpness)
    return lower, old * mass + new * new_mass, old * moment + new * new_moment


@triton.jit(do_not_specialize=["count", "parts"])
def _merge_parts(
    sums: tl.tensor,
    units: tl.tensor,
    sharpness_pointer: tl.tensor,
    out: tl.tensor,
    count: int,
    parts: int,
    BLOCK: tl.constexpr,
) -> None:
    entries = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at = tl.minimum(entries, count - 1)
    sharpness, place = tl.load(sharpness_pointer), sums + at
    best, mass, moment = tl.load(place), tl.load(place + count), tl.load(place + 2 * count)
    for _ in range(1, parts):
        place += 3 * count
        new = tl.load(place), tl.load(place + count), tl.load(place + 2 * count)
        best, mass, moment = _merge(best, mass, moment, new[0], new[1], new[2], sharpness)
    tl.store(out + entries, moment / mass * tl.load(units + at), entries < count)
