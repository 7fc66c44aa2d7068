"""Bring batches of prompts to a device, drawn on as many threads as torch may use."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ridgelab.icl.sampling import BLOCK, Sampler


class Batch(NamedTuple):
    sampler: Sampler
    start: int  # a multiple of BLOCK
    size: int


def feed(batches: Iterable[Batch], device: str) -> Iterator[tuple[Tensor, Tensor]]:
    """x and y for each batch. A GPU works on one batch while the next is drawn.

    On the CPU the same cores would both draw and compute, so there it is quicker not to overlap the
    two.
    """
    if torch.device(device).type == "cpu":
        return (sampler.draw(size, start) for sampler, start, size in batches)
    # A copy from pinned memory is only queued, so the host does not wait for the card.
    drawn = drawn_ahead(batches, pinned=torch.device(device).type == "cuda")
    return ((x.to(device, non_blocking=True), y.to(device, non_blocking=True)) for x, y in drawn)


def drawn_ahead(batches: Iterable[Batch], pinned: bool) -> Iterator[tuple[Tensor, Tensor]]:
    """x and y for each batch, on the CPU. Threads draw the next one while this one is in use."""
    empty = partial(torch.empty, dtype=torch.float32, device="cpu", pin_memory=pinned)
    pending: deque[tuple[Tensor, Tensor, list[Future[None]]]] = deque()

    def wait_for_oldest() -> tuple[Tensor, Tensor]:
        x, y, drawings = pending.popleft()
        for drawing in drawings:
            drawing.result()
        return x, y

    with ThreadPoolExecutor(torch.get_num_threads()) as workers:
        for sampler, start, size in batches:
            x, y = empty(size, sampler.points, sampler.dim), empty(size, sampler.points)
            drawings = [
                workers.submit(
                    sampler.fill, start + at, *(t.numpy()[at : at + BLOCK] for t in (x, y))
                )
                for at in range(0, size, BLOCK)
            ]
            pending.append((x, y, drawings))
            if len(pending) > 1:
                yield wait_for_oldest()
        if pending:
            yield wait_for_oldest()
