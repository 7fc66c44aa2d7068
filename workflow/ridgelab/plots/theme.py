"""The look of every figure, built on seaborn's, and the functions that start and save a figure."""

import io
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure, SubFigure
from matplotlib.rcsetup import cycler

from ridgelab import checks

# The first seven are Okabe and Ito's, which stay apart under each common colour-vision deficiency.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#332288", "#882255", "#999933", "#9955EE", "#225522"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "d", "p")
GUIDE = "0.4"  # the grey of reference lines and their labels

Style = dict[str, Any]  # keyword arguments for a matplotlib artist, such as a line

# The paper's column width in inches, and its font size in points. Every size in the figures is
# written for this font size, and grows in proportion with another.
_WIDTH, _FONT_SIZE = 3.4, 8
_DPI = 300
# Sizes in points: seaborn's for a paper, with smaller text and finer marks for a narrow column.
_SIZES = {
    **sns.plotting_context("paper"),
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
    "lines.markeredgewidth": 1,
}
_LOOK = {
    **sns.axes_style("ticks"),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right"], False),
    "axes.prop_cycle": cycler(color=PALETTE),
    "font.family": "DejaVu Sans",  # ships with matplotlib, so is the same everywhere
    "grid.color": "0.9",
    "image.cmap": "viridis",
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "legend.handletextpad": 0.6,
    "legend.labelspacing": 0.3,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "savefig.dpi": _DPI,
}
del _LOOK["font.sans-serif"]  # seaborn's list starts with Arial, which only some machines have


def theme(width: float = _WIDTH, font_size: float = _FONT_SIZE) -> AbstractContextManager[None]:
    """Return a context in which figures are drawn and saved in ridgelab's style.

    `width` is the width of one column of the page, in inches. matplotlib's settings are put back
    when the context ends.
    """
    width = checks.nonnegative("width", width, or_zero=False)
    font_size = checks.nonnegative("font_size", font_size, or_zero=False)
    settings = {
        **_LOOK,
        **{name: points * font_size / _FONT_SIZE for name, points in _SIZES.items()},
        **{
            f"figure.constrained_layout.{side}_pad": 3 / 72 * font_size / _FONT_SIZE
            for side in "hw"
        },
        "figure.figsize": (width, 0.75 * width),
    }
    return mpl.rc_context(settings)


def scaled(points: float) -> float:
    """Scale a line width or marker size from the paper's font size to the current one."""
    return points * mpl.rcParams["font.size"] / _FONT_SIZE


def em(figure: Figure | SubFigure) -> float:
    """Return the current font size in the figure's pixels."""
    return mpl.rcParams["font.size"] * figure.dpi / 72


def most_across(panel_width: float, span: float = 2) -> int:
    """Count the panels that fit across `span` columns of the page.

    `panel_width` is the least width of a panel with its labels, in font sizes.
    """
    points = 72 * span * mpl.rcParams["figure.figsize"][0]
    return max(1, int(points / mpl.rcParams["font.size"] / panel_width))


def panels(
    rows: int = 1, columns: int = 1, *, span: float = 1, aspect: float = 0.75, **options: Any
) -> tuple[Figure, np.ndarray]:
    """Return a new figure, `span` columns of the page wide, and its 2-D array of axes.

    `aspect` is a panel's height over its width. `options` go to `Figure.subplots`.
    """
    width = span * mpl.rcParams["figure.figsize"][0]
    size = (width, aspect * rows * width / columns)
    # Texts are measured at the resolution that they are saved in.
    figure = Figure(figsize=size, dpi=_DPI, layout="constrained")
    _MeasuringCanvas(figure)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


class _MeasuringCanvas(FigureCanvasBase):
    """A canvas that measures all text with one renderer. Saving the figure uses another.

    matplotlib caches the sizes of texts for each renderer. Its own canvases make a new renderer for
    each measurement or each figure size, and so parse every formula many times during a layout.
    """

    def get_renderer(self) -> RendererAgg:
        return _measuring_renderer(self.figure.dpi)


@cache
def _measuring_renderer(dpi: float) -> RendererAgg:
    return RendererAgg(1, 1, dpi)


def heat_map(ax: Axes, cells: pd.DataFrame, **options: Any) -> None:
    """Draw `seaborn.heatmap` with the first row at the bottom, and with level tick labels."""
    # seaborn draws the whole figure to see whether labels overlap. That is slow, and `arrange`
    # makes room for them later. A hidden figure is not drawn.
    ax.figure.set_visible(False)
    sns.heatmap(cells, ax=ax, **options)
    ax.figure.set_visible(True)
    ax.invert_yaxis()
    ax.tick_params(labelrotation=0)


def guide(dashes: str | tuple[int, tuple[int, ...]] = ":") -> Style:
    """Return the style of a reference line."""
    return {"color": GUIDE, "linestyle": dashes, "linewidth": scaled(0.7)}


def plain(text: str) -> str:
    """Escape a user's text, so that matplotlib does not read part of it as a formula."""
    return text.replace("$", r"\$")


def to_bytes(figure: Figure, suffix: str) -> bytes:
    """Return the content of a figure's file, without the date that would make two runs differ."""
    stream = io.BytesIO()
    metadata = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(suffix)
    figure.savefig(stream, format=suffix.removeprefix("."), metadata=metadata)
    return stream.getvalue()


def render(
    plot: Callable[..., Figure],
    options: Mapping[str, object],
    width: float,
    font_size: float,
    **tables: pd.DataFrame,
) -> dict[str, bytes]:
    """Draw `plot(**tables, **options)` in the theme, and return its PNG and PDF by suffix."""
    with theme(width, font_size):
        figure = plot(**tables, **options)
        return {suffix: to_bytes(figure, suffix) for suffix in (".png", ".pdf")}
