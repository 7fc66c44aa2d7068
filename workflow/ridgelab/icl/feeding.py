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


def feed(batches: Iterable[Batch], device: str) -> Iterator[tuple[Tensor, ...]]:
    """The tensors of each batch. A GPU works on one batch while the next is drawn.

    On the CPU the same cores would both draw and compute, so there it is quicker not to overlap the
    two.
    """
    if torch.device(device).type == "cpu":
        return (sampler.draw(size, start) for sampler, start, size in batches)
    # A copy from pinned memory is only queued, so the host does not wait for the card.
    drawn = drawn_ahead(batches, pinned=torch.device(device).type == "cuda")
    return (tuple(part.to(device, non_blocking=True) for part in batch) for batch in drawn)


def drawn_ahead(batches: Iterable[Batch], pinned: bool) -> Iterator[tuple[Tensor, ...]]:
    """The tensors of each batch, on the CPU. Threads draw the next while this one is in use."""
    empty = partial(torch.empty, dtype=torch.float32, device="cpu", pin_memory=pinned)
    pending: deque[tuple[tuple[Tensor, ...], list[Future[None]]]] = deque()

    def wait_for_oldest() -> tuple[Tensor, ...]:
        tensors, drawings = pending.popleft()
        for drawing in drawings:
            drawing.result()
        return tensors

    with ThreadPoolExecutor(torch.get_num_threads()) as workers:
        for sampler, start, size in batches:
            tensors = tuple(empty(shape) for shape in sampler.shapes(size))
            drawings = [
                workers.submit(
                    sampler.fill, start + at, *(t.numpy()[at : at + BLOCK] for t in tensors)
                )
                for at in range(0, size, BLOCK)
            ]
            pending.append((tensors, drawings))
            if len(pending) > 1:
                yield wait_for_oldest()
        if pending:
            yield wait_for_oldest()
