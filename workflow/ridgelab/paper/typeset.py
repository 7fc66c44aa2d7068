"""Typeset the paper from the tables and figures."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import typst

from ridgelab.paper import pages
from ridgelab.paper.captions import Drawn, as_text
from ridgelab.paper.numbers import as_latex
from ridgelab.paper.sections import read
from ridgelab.pipeline import files

_TEXT = ".ridgelab"  # a folder that no user's file shares
_PRELUDE = f'#import "/{_TEXT}/own.typ": count, num, plot, rows, values, where\n'


def typeset(
    *,
    title: str,
    authors: Sequence[str],
    studies: Sequence[str],
    options: Mapping[str, Any],
    paths: Sequence[str],
    results: Sequence[Any],
    sections: Sequence[str],
    own_files: Mapping[str, Path | str],
    text: Path,
    captions: Path,
) -> dict[str, bytes]:
    """The PDF, and its numbers for LaTeX.

    Typst reads below one root only, so all that it needs is gathered in one. There, `results` lie
    at `paths`, and `own_files` at their keys, some of which are the `sections`.
    """
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        shutil.copytree(text, root / _TEXT)
        for path, content in zip(paths, results, strict=True):
            files.write(root / path, content)
        for place, file in own_files.items():
            is_source = place.endswith(".typ")
            content = (
                (_PRELUDE + read(Path(file))).encode() if is_source else Path(file).read_bytes()
            )
            files.write(root / place, content)
        about = {
            "title": title,
            "authors": authors,
            "studies": studies,
            "options": options,
            "sections": [f"/{place}" for place in sections],
            "figures": [Path(path).stem for path in paths if path.endswith(".pdf")],
            "captions": _captions(root, captions, options),
        }
        (root / _TEXT / "paper.json").write_bytes(json.dumps(about, ensure_ascii=False).encode())
        written = [file for kind in ("typ", "csv", "json") for file in root.rglob(f"*.{kind}")]
        body = "".join(file.read_text("utf-8", errors="ignore") for file in written)
        try:
            return _compile(root, choose(title + "".join(authors), body))
        except typst.TypstError as error:
            raise ValueError(_describe(error, root, own_files)) from None


def _captions(root: Path, templates: Path, options: Mapping[str, Any]) -> dict[str, str]:
    drawn, found = Drawn(root / "results", options), {}
    for figure in sorted(root.glob("figures/*.pdf")):
        name = re.sub("^(polynomial_table)_.*", r"\1", figure.stem)
        if (template := templates / f"{name}.rst").exists():
            found[figure.stem] = as_text(template, drawn)
    return found


def _compile(root: Path, chosen: typst.Fonts) -> dict[str, bytes]:
    """First on one endless page, as workflow/paper/pages.typ explains."""
    compiler = typst.Compiler(root / _TEXT / "main.typ", root=root, font_paths=chosen)
    try:
        marks = json.loads(compiler.query("<ridgelab-block>", field="value"))
    except RuntimeError:
        compiler.compile()  # fails too, and unlike a query says where
        raise
    numbers = json.loads(compiler.query("<ridgelab-number>", field="value"))
    # What follows a user's own page break is left to Typst.
    blocks = [
        pages.Block(end["top"] - at["top"], at["drawing"], at["floats"], at["opens_section"])
        for at, end in pairwise(mark for mark in marks if mark["page"] == 1)
    ]
    plan = [
        {
            "block": at,
            "scale": page.scale,
            "starts_page": at == page.blocks[0] and not page.continued,
        }
        for page in pages.plan(blocks)
        for at in page.blocks
    ]
    pdf = compiler.compile(sys_inputs={"plan": json.dumps(plan)})
    assert isinstance(pdf, bytes)
    return {".pdf": pdf, ".tex": as_latex(numbers).encode()}


def _describe(error: typst.TypstError, root: Path, own_files: Mapping[str, Path | str]) -> str:
    """The first error, at the innermost place that is in a user's file."""
    first = re.split(r"^error: ", error.diagnostic, flags=re.M)[1]
    places = re.findall(r"┌─ (.+):(\d+):\d+$", first, re.M)  # relative to the working folder
    first = first.replace(str(root), "")
    message = "; ".join([first.partition("\n")[0], *re.findall(r"= hint: (.*)", first)])
    for path, line in places:
        place = path.rpartition(root.name)[2].lstrip("/")
        if place in own_files:
            return f"{own_files[place]}, line {int(line) - _PRELUDE.count(chr(10))}: {message}"
    return first.strip()


# Typst prints a box, and says nothing, for a character that no font has.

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
