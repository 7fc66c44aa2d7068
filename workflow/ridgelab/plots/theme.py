"""The look of every figure, and the files that a figure becomes."""

import io
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ridgelab import checks

# The first seven are Okabe and Ito's, which stay apart under each common colour-vision deficiency.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#332288", "#882255", "#999933", "#9955EE", "#225522"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "d", "p")
GUIDE = "0.4"  # the grey of reference lines and their labels

_WIDTH, _FONT_SIZE = 3.4, 8  # of the paper, for which every size in the figures is given
_POINTS = {
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], _FONT_SIZE),
    **dict.fromkeys(["figure.labelsize", "figure.titlesize"], _FONT_SIZE),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], 7),
    **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], 7),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
    **dict.fromkeys(["xtick.minor.width", "ytick.minor.width", "grid.linewidth"], 0.4),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "lines.markersize"], 3),
    **dict.fromkeys(["xtick.minor.size", "ytick.minor.size"], 1.5),
    **dict.fromkeys(["xtick.major.pad", "ytick.major.pad"], 3.5),
    "axes.labelpad": 4,
    "axes.titlepad": 6,
    "lines.linewidth": 1.2,
    "lines.markeredgewidth": 1,
    "patch.linewidth": 0.8,
}
_INK = ["axes.edgecolor", "axes.labelcolor", "text.color", "xtick.color", "ytick.color"]
_LOOK: dict[str, Any] = {
    **dict.fromkeys(_INK, "0.15"),
    **dict.fromkeys(["axes.facecolor", "figure.facecolor", "patch.edgecolor"], "white"),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "xtick.top", "ytick.right"], False),
    **dict.fromkeys(["axes.spines.bottom", "axes.spines.left", "xtick.bottom", "ytick.left"], True),
    **dict.fromkeys(["xtick.direction", "ytick.direction"], "out"),
    "axes.axisbelow": True,
    "axes.grid": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "font.family": "DejaVu Sans",  # ships with matplotlib, so is the same everywhere
    "grid.color": "0.9",
    "grid.linestyle": "-",
    "image.cmap": "viridis",
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "legend.handletextpad": 0.6,
    "legend.labelspacing": 0.3,
    "lines.solid_capstyle": "round",
    "patch.force_edgecolor": True,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "savefig.dpi": 300,
}


def theme(width: float = _WIDTH, font_size: float = _FONT_SIZE) -> AbstractContextManager[None]:
    """A context in which figures are drawn and saved. `width` is a column's, in inches."""
    width = checks.nonnegative("width", width, or_zero=False)
    font_size = checks.nonnegative("font_size", font_size, or_zero=False)
    settings: dict[Any, Any] = {
        **_LOOK,
        **{name: points * font_size / _FONT_SIZE for name, points in _POINTS.items()},
        **{
            f"figure.constrained_layout.{side}_pad": 3 / 72 * font_size / _FONT_SIZE
            for side in "hw"
        },
        "figure.figsize": (width, 0.75 * width),
    }
    return mpl.rc_context(settings)


def scaled(points: float) -> float:
    """A line's width or a marker's size, given for the paper's font, at the present one."""
    return points * mpl.rcParams["font.size"] / _FONT_SIZE


def em(figure: Any) -> float:
    """The font's size in the figure's pixels."""
    return mpl.rcParams["font.size"] * figure.dpi / 72


def most_across(least: float, span: float = 2) -> int:
    """How many panels of `least` font sizes, with their labels, fit across `span` columns."""
    points = 72 * span * mpl.rcParams["figure.figsize"][0]
    return max(1, int(points / mpl.rcParams["font.size"] / least))


def panels(
    rows: int = 1, columns: int = 1, *, span: float = 1, aspect: float = 0.75, **options: Any
) -> tuple[Figure, Any]:
    """A figure `span` columns wide, and its 2-D array of axes, each `aspect` as high as wide."""
    width = span * mpl.rcParams["figure.figsize"][0]
    size = (width, aspect * rows * width / columns)
    # Texts are measured at the resolution that they are saved in.
    figure = Figure(figsize=size, dpi=_LOOK["savefig.dpi"], layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def plain(text: str) -> str:
    """A user's text, safe from being read as a formula."""
    return text.replace("$", r"\$")


def to_bytes(figure: Figure, suffix: str) -> bytes:
    """The content of a figure's file, without the date that would make two runs differ."""
    stream = io.BytesIO()
    metadata = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(suffix)
    figure.savefig(stream, format=suffix.removeprefix("."), metadata=metadata)
    return stream.getvalue()


def render(
    plot: Callable[..., Figure],
    options: Mapping[str, Any],
    width: float,
    font_size: float,
    **tables: pd.DataFrame,
) -> dict[str, bytes]:
    """The files of the figure `plot(**tables, **options)`, by suffix."""
    with theme(width, font_size):
        figure = plot(**tables, **options)
        return {suffix: to_bytes(figure, suffix) for suffix in (".png", ".pdf")}
