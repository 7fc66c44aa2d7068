"""The path of an iterative solver, recorded as it runs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ridgelab.solvers.arrays import Array, namespace

# A step is recorded if its number has at most this many significant binary digits. That is every
# step up to 1,024, and then 512 in each doubling. Half of a recorded step is recorded too.
DIGITS = 10


@dataclass(frozen=True, eq=False)
class History:
    steps: np.ndarray  # ascending integers, from 0 to the last step
    coefficients: Array  # (len(steps), d): what a run of each length returns


class Recorder:
    """Keeps the coefficients at the recorded steps of one run, which starts at w = 0.

    With `average` they are the mean of the last half of the iterates, and the solver must add each
    iterate to `iterate_sum`.
    """

    def __init__(self, like: Array, *, average: bool = False) -> None:
        self._xp, self._average, self._done = namespace(like), average, 0
        self._copies = {0: self._xp.zeros_like(like)}
        self.iterate_sum = self._xp.zeros_like(like)

    def parts(self, steps: int, w: Array) -> Iterator[slice]:
        """Cut the next `steps` steps into parts, each of which ends at a recorded step or the last.

        The caller takes each part's steps, which update w in place, before it asks for more.
        """
        first, stop = self._done, self._done + steps
        while (done := self._done) < stop:
            spacing = 2 ** max(done.bit_length() - DIGITS, 0)
            due = (done // spacing + 1) * spacing
            self._done = min(due, stop)
            yield slice(done - first, self._done - first)
            if due <= stop:
                kept = self.iterate_sum if self._average else w
                self._copies[due] = self._xp.asarray(kept, copy=True)

    def history(self, answer: Array) -> History:
        """What was recorded, ending with the run's answer."""
        steps, copies = [k for k in self._copies if k < self._done], self._copies
        rows = [
            (copies[k] - copies[k // 2]) / (k - k // 2) if self._average and k else copies[k]
            for k in steps
        ]
        return History(np.array([*steps, self._done]), self._xp.stack([*rows, answer]))
