"""The numbers that the paper prints, as LaTeX commands."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_HEADER = "% The numbers in paper.pdf. ridgelab writes this file again whenever they change.\n"
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_SIGNS = str.maketrans({",": "{,}", "−": "-", "∞": r"\infty", "–": r"\mbox{--}"})


def as_latex(records: Iterable[Mapping[str, Any]]) -> str:
    """`records` are those of workflow/paper/numbers.typ: a name in parts, digits and a power."""
    values: dict[tuple[str, ...], str] = {}
    for record in records:
        name, value = tuple(record["name"]), _value(record["digits"], record["power"])
        if values.setdefault(name, value) != value:
            raise ValueError(
                f"two numbers in the paper are named {' '.join(name)!r}: {values[name]} and {value}"
            )
    plain = {name: _command(name) for name in values}
    uses = Counter(plain.values())
    # Names such as "a-b" and "a b" are spelled alike. Each then gets an ending of its own, so that
    # no command can pass from one number to another.
    commands = {
        name: command + (_ending(name) if uses[command] > 1 else "")
        for name, command in plain.items()
    }
    lines = [f"\\newcommand{{\\{commands[name]}}}{{{value}}}\n" for name, value in values.items()]
    return _HEADER + "".join(sorted(lines))


def _value(digits: str, power: int | None) -> str:
    text = digits.translate(_SIGNS) + ("" if power is None else rf"\times10^{{{power}}}")
    return text if re.fullmatch(r"[\d.{,}]+", text) else rf"\ensuremath{{{text}}}"


def _command(name: Sequence[str]) -> str:
    """TeX allows only ASCII letters. The prefix keeps a name such as "alpha" from LaTeX's own."""
    text = re.sub(r"(?<=\d)\.(?=\d)", " point ", unicodedata.normalize("NFKD", " ".join(name)))
    text = re.sub(r"[^\x00-\x7f]", lambda other: _in_ascii(other[0]), text)
    words = re.findall(r"[A-Za-z]+|\d", text)
    return "rl" + "".join(_DIGITS[int(w)] if w.isdigit() else w[0].upper() + w[1:] for w in words)


def _in_ascii(character: str) -> str:
    """An accent is dropped, and λ is lamda, as the end of its name in Unicode has it."""
    if unicodedata.combining(character):
        return ""
    if not character.isalnum():
        return " "
    return f" {unicodedata.name(character, 'letter').replace('-', ' ').split()[-1].lower()} "


def _ending(name: Sequence[str]) -> str:
    checksum = f"{zlib.crc32(chr(0).join(name).encode()):08x}"
    return "X" + checksum.translate(str.maketrans("0123456789", "ghijklmnop"))
