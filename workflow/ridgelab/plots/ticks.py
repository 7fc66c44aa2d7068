"""Tick labels that keep clear of each other."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.ticker import FixedLocator, NullFormatter

from ridgelab.plots.theme import em

_NUMBER = re.compile(r"(\\[a-z]+|\de|[\W\d_])*")  # such as 1,000, 1e-05 or $\mathdefault{2^{5}}$

Label = tuple[float, str, float, float]  # a tick's value and text, and the pixels that it spans


def thin(axis: Any) -> bool:
    """Where numbers collide, keep every second or third one. Return whether any was dropped."""
    major = _labels(axis)
    minor = [] if isinstance(axis.get_minor_formatter(), NullFormatter) else _labels(axis, True)
    labels = sorted(major + minor, key=lambda label: label[2])
    if _crowding(labels) <= 1 or not all(_NUMBER.fullmatch(label[1]) for label in labels):
        return False
    if minor:
        axis.set_minor_formatter(NullFormatter())
    labels = major if len(major) > 1 else labels
    choices = (labels[at::step] for step in range(1, len(labels) + 1) for at in range(step))
    clear = [choice for choice in choices if _crowding(choice) <= 1]
    # A scale is easiest to read from 0.
    kept = max(clear, key=lambda choice: len(choice) + 1.5 * any(not at for at, *_ in choice))
    texts = {value: text for value, text, *_ in kept}
    axis.set_major_locator(FixedLocator(list(texts)))
    if len(major) < 2:
        axis.set_major_formatter(lambda value, _: texts.get(value, ""))
    return True


def stretch(axis: Any) -> float:
    """How many times longer the axis must be for its labels to stand apart."""
    return _crowding(_labels(axis))


def _labels(axis: Any, minor: bool = False) -> list[Label]:
    """Those in view, from left to right or upwards, with some space around each."""
    low, high = sorted(axis.get_view_interval())
    slack, across = 1e-10 * (high - low), axis.axis_name == "x"
    space = em(axis.figure) * (0.15 if across else 0.02)
    labels = []
    for text in axis.get_ticklabels(minor=minor):
        value = text.get_position()[0 if across else 1]
        if low - slack <= value <= high + slack and text.get_text():
            box = text.get_window_extent()
            start, end = box.intervalx if across else box.intervaly
            labels.append((value, text.get_text(), start - space, end + space))
    return sorted(labels, key=lambda label: label[2])


def _crowding(labels: Sequence[Label]) -> float:
    """The largest ratio of the distance that two neighbours need to the one that they have."""
    ratios = [
        (end - start + next_end - next_start) / max(1, next_end + next_start - end - start)
        for (*_, start, end), (*_, next_start, next_end) in pairwise(labels)
    ]
    return max(ratios, default=0)
