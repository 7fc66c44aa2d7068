"""The look of every figure, and the files that a figure becomes."""

import io
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ridgelab import checks

# Okabe and Ito's colours, which stay apart under each common colour-vision deficiency.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
GUIDE = "0.4"  # the grey of reference lines and their labels


def theme(width: float = 3.4, font_size: float = 8) -> AbstractContextManager[None]:
    """A context in which figures are drawn and saved. `width` is a column's, in inches."""
    width = checks.nonnegative("width", width, or_zero=False)
    font_size = checks.nonnegative("font_size", font_size, or_zero=False)
    small = 0.875 * font_size
    settings = {
        **sns.axes_style("ticks"),
        **sns.plotting_context("paper"),
        **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], font_size),
        **dict.fromkeys(["figure.labelsize", "figure.titlesize"], font_size),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], small),
        **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], small),
        **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
        **dict.fromkeys(["xtick.minor.width", "ytick.minor.width", "grid.linewidth"], 0.4),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size", "lines.markersize"], 3),
        **dict.fromkeys(["xtick.minor.size", "ytick.minor.size"], 1.5),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        "axes.prop_cycle": cycler(color=PALETTE),
        "figure.figsize": (width, 0.75 * width),
        "font.family": "DejaVu Sans",  # ships with matplotlib, so is the same everywhere
        "grid.color": "0.9",
        "image.cmap": "viridis",
        "legend.labelspacing": 0.3,
        "legend.columnspacing": 1.2,
        "lines.linewidth": 1.2,
        "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
        "savefig.dpi": 300,
    }
    return mpl.rc_context(settings)


def panels(
    rows: int = 1, columns: int = 1, *, span: float = 1, aspect: float = 0.75, **options: Any
) -> tuple[Figure, Any]:
    """A figure `span` columns wide, and its 2-D array of axes, each `aspect` as high as wide."""
    width = span * mpl.rcParams["figure.figsize"][0]
    figure = Figure(figsize=(width, aspect * rows * width / columns), layout="constrained")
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
