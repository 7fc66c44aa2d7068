"""Typst prints a box, and says nothing, for a character that no font has."""

import re
import sys

import typst

_PROBE = b"""#set document(date: datetime(year: 2000, month: 1, day: 1))
#for character in sys.inputs.text.codepoints() { par(character) }"""


def choose(front: str, body: str) -> typst.Fonts:
    """Typst's own fonts give the same paper everywhere, so this machine's join only if they must.

    A character that these lack too is refused in the title and authors, which are `front`.
    """
    fonts = typst.Fonts(include_system_fonts=False)
    if not _lacking(fonts, front + body):
        return fonts
    fonts = typst.Fonts(include_system_fonts=True)
    advice = "install a font that has them, such as one of Noto's"
    if lacking := _lacking(fonts, front):
        raise ValueError(f"config.paper: no font has the characters {lacking}; {advice}")
    if lacking := _lacking(fonts, body):
        print(f"Warning: the paper shows boxes for {lacking}; {advice}", file=sys.stderr)
    return fonts


def _lacking(fonts: typst.Fonts, text: str) -> str:
    """An archival PDF may hold no missing glyph, so there Typst names each one."""
    text = "".join(sorted(each for each in set(text) if not each.isascii() and each.isprintable()))
    try:
        typst.compile(_PROBE, font_paths=fonts, sys_inputs={"text": text}, pdf_standards="a-2b")
    except typst.TypstError as error:
        return " ".join(re.findall(r'the text `"(.+?)"` could not be displayed', error.diagnostic))
    return ""
