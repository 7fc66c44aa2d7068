"""Fit text into its space: wrap long titles and labels, and thin out crowded tick labels."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from matplotlib.axis import Axis, XAxis
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, NullFormatter

from ridgelab.plots.theme import em

# An escaped dollar, a formula or a letter: a line break never splits such a unit.
_UNBREAKABLE = r"\\\$|\$[^$]*\$|\S"
_LONGEST_WHOLE_WORD = 12  # in such units. A longer word may be cut.
_NUMBER = re.compile(r"(\\[a-z]+|\de|[\W\d_])*")  # such as 1,000, 1e-05 or $\mathdefault{2^{5}}$


def length_of(text: Text) -> float:
    """Return a text's length in pixels, in the direction in which it reads."""
    box = text.get_window_extent()
    return box.height if text.get_rotation() == 90 else box.width


def wrap(text: Text, room: float) -> None:
    """Break the lines of `text` that are over `room` pixels long.

    A short word or a formula is never cut, so its line may still be too long.
    """
    if length_of(text) <= room:
        return
    given = text.get_text()
    words = re.findall(rf"(?:{_UNBREAKABLE})+", given)
    whole = [word for word in words if len(re.findall(_UNBREAKABLE, word)) <= _LONGEST_WHOLE_WORD]
    # Room must be made for a word that is too long, so other lines may be about as long.
    if (widest := max((_measure(text, word) for word in whole), default=0)) > room:
        room = 1.1 * widest
    lines = [
        line for paragraph in given.split("\n") for line in _break_paragraph(text, paragraph, room)
    ]
    text.set_text("\n".join(lines))


def _break_paragraph(text: Text, paragraph: str, room: float) -> list[str]:
    """Break a paragraph into the fewest lines that fit, of lengths as even as they can be.

    `text` supplies the font, and its content is overwritten.
    """
    pieces = []  # words, or the letters of a word that must be cut, each with its space before it
    for space, word in re.findall(rf"(\s*)((?:{_UNBREAKABLE})+)", paragraph):
        units = re.findall(_UNBREAKABLE, word)
        cut = _measure(text, word) > room
        pieces += [space + units[0], *units[1:]] if cut else [space + word]
    lines = _fill_lines(text, pieces, room)
    for share in (0.85, 0.7, 0.55) if len(lines) > 1 else ():
        if len(shorter := _fill_lines(text, pieces, share * room)) > len(lines):
            break
        lines = shorter
    return lines


def _fill_lines(text: Text, pieces: Sequence[str], room: float) -> list[str]:
    """Join the pieces into lines, starting a new line whenever the next piece does not fit."""
    lines = [""]
    for piece in pieces:
        if lines[-1] and _measure(text, lines[-1] + piece) > room:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


def _measure(text: Text, line: str) -> float:
    text.set_text(line)
    return length_of(text)


class _TickLabel(NamedTuple):
    start: float  # in pixels along the axis, as `end` is
    end: float
    value: float
    text: str


def thin_ticks(axis: Axis) -> bool:
    """Keep only every second, third or later tick if the numbers on `axis` collide.

    Labels that are not numbers are all kept. Return whether any label was dropped.
    """
    major = _tick_labels(axis)
    has_minor = not isinstance(axis.get_minor_formatter(), NullFormatter)
    minor = _tick_labels(axis, minor=True) if has_minor else []
    labels = sorted(major + minor)
    if _crowding(labels) <= 1 or not all(_NUMBER.fullmatch(label.text) for label in labels):
        return False
    if minor:
        axis.set_minor_formatter(NullFormatter())
    labels = major if len(major) > 1 else labels
    choices = (labels[at::step] for step in range(1, len(labels) + 1) for at in range(step))
    clear = [choice for choice in choices if _crowding(choice) <= 1]
    # A scale is easiest to read from 0, so that tick is worth more than one other.
    kept = max(clear, key=lambda choice: len(choice) + 1.5 * any(not at.value for at in choice))
    texts = {label.value: label.text for label in kept}
    axis.set_major_locator(FixedLocator(list(texts)))
    if len(major) < 2:
        axis.set_major_formatter(lambda value, _: texts.get(value, ""))
    return True


def tick_crowding(axis: Axis) -> float:
    """Return how many times longer `axis` must be for its tick labels to stand apart."""
    return _crowding(_tick_labels(axis))


def _tick_labels(axis: Axis, minor: bool = False) -> list[_TickLabel]:
    """List the tick labels in view, from left to right or upwards, with some space around each."""
    low, high = sorted(axis.get_view_interval())
    slack, across = 1e-10 * (high - low), isinstance(axis, XAxis)
    space = em(axis.figure) * (0.15 if across else 0.02)
    labels = []
    for text in axis.get_ticklabels(minor=minor):
        value = text.get_position()[0 if across else 1]
        if low - slack <= value <= high + slack and text.get_text():
            box = text.get_window_extent()
            start, end = box.intervalx if across else box.intervaly
            labels.append(_TickLabel(start - space, end + space, value, text.get_text()))
    return sorted(labels)


def _crowding(labels: Sequence[_TickLabel]) -> float:
    """Return the largest ratio of the distance that two neighbours need to the one they have."""
    ratios = [
        (end - start + next_end - next_start) / max(1, next_end + next_start - end - start)
        for (start, end, *_), (next_start, next_end, *_) in pairwise(labels)
    ]
    return max(ratios, default=0)
