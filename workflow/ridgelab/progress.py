"""Report the progress of long jobs, in plain lines that suit a log file."""

import sys
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 10


def progress(items: Collection[T], label: str) -> Iterator[T]:
    """Yield `items`, and every ten seconds print the share done and the time left on stderr."""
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
