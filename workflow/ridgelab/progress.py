"""Progress lines for long jobs, fit for a log file."""

import sys
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 10


def progress(items: Collection[T], label: str) -> Iterator[T]:
    """Yield `items`; work that lasts gets a line on stderr every ten seconds."""
    started = reported = time.monotonic()
    for done, item in enumerate(items):
        now = time.monotonic()
        if done == 1:  # the first item may have compiled kernels, so says little of the rest
            started = reported = now
        elif done and now - reported >= _SECONDS_BETWEEN_LINES:
            left = (now - started) * (len(items) - done) / (done - 1)
            print(f"{label}: {done / len(items):.0%}, about {left:.0f} s left", file=sys.stderr)
            reported = now
        yield item
