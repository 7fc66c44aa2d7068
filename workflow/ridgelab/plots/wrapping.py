"""Text in lines that fit a width, by the measure of its own letters."""

import re
from collections.abc import Iterator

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
    lines = []
    for paragraph in text.get_text().split("\n"):
        line = ""
        for space, piece in _pieces(text, paragraph, room):
            text.set_text(line + space + piece)
            if line and length_of(text) > room:
                lines.append(line)
                line = piece
            else:
                line += space + piece
        lines.append(line)
    text.set_text("\n".join(lines))


def _pieces(text: Text, paragraph: str, room: float) -> Iterator[tuple[str, str]]:
    """Words, or the letters of a word that must be cut, each with the space before it."""
    for space, word in re.findall(rf"(\s*)((?:{_UNIT})+)", paragraph):
        units = re.findall(_UNIT, word)
        text.set_text(word)
        if len(units) <= _LONGEST_WHOLE_WORD or length_of(text) <= room:
            units = [word]
        yield space, units[0]
        yield from (("", unit) for unit in units[1:])
