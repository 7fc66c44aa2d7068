"""Text in lines that fit a width, by the measure of its own letters."""

import re
from collections.abc import Sequence

from matplotlib.text import Text

# An escaped dollar, a formula or a letter: a line never ends inside one of these.
_UNIT = r"\\\$|\$[^$]*\$|\S"
_LONGEST_WHOLE_WORD = 12  # in such units. A longer word may be cut.


def length_of(text: Text) -> float:
    """In pixels, along its lines."""
    box = text.get_window_extent()
    return box.height if text.get_rotation() == 90 else box.width


def wrap(text: Text, room: float) -> None:
    """Break the lines that are over `room` pixels long. A short word or a formula may still be."""
    if length_of(text) <= room:
        return
    given = text.get_text()
    words = re.findall(rf"(?:{_UNIT})+", given)
    whole = [word for word in words if len(re.findall(_UNIT, word)) <= _LONGEST_WHOLE_WORD]
    # Room must be made for a word that is too long, so other lines may be about as long.
    if (widest := max((_measure(text, word) for word in whole), default=0)) > room:
        room = 1.1 * widest
    lines = [line for paragraph in given.split("\n") for line in _lines(text, paragraph, room)]
    text.set_text("\n".join(lines))


def _lines(text: Text, paragraph: str, room: float) -> list[str]:
    """As few as fit, and as even as they can be. `text` is used to measure them."""
    pieces = []  # words, or the letters of a word that must be cut, each with its space before it
    for space, word in re.findall(rf"(\s*)((?:{_UNIT})+)", paragraph):
        units = re.findall(_UNIT, word)
        cut = _measure(text, word) > room
        pieces += [space + units[0], *units[1:]] if cut else [space + word]
    lines = _fill(text, pieces, room)
    for share in (0.85, 0.7, 0.55) if len(lines) > 1 else ():
        if len(shorter := _fill(text, pieces, share * room)) > len(lines):
            break
        lines = shorter
    return lines


def _fill(text: Text, pieces: Sequence[str], room: float) -> list[str]:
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
