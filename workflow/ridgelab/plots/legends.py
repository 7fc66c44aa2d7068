"""Make legends that fit the width of their figure or axes, and that cover no data."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox, ScaledTranslation

from ridgelab.plots.labels import length_of, wrap
from ridgelab.plots.theme import GUIDE, em

_BELOW = "below its axes"  # the artist label that marks a legend as moved by `move_below`


def shared_legend(
    figure: Figure,
    handles: Iterable[Artist] | None = None,
    *,
    columns: int = 8,
    side: str = "lower",
) -> None:
    """Add one legend for the whole figure, on its `lower` or `upper` side.

    The legend has as many columns as fit, up to `columns`. By default it lists each label in the
    figure once, with the reference lines last. The figure grows by all but one of the legend's
    lines, so the panels keep their size.
    """
    if handles is None:
        found = {h.get_label(): h for ax in figure.axes for h in ax.get_legend_handles_labels()[0]}
        handles = sorted(found.values(), key=_is_guide)
    handles = list(handles)
    make = partial(figure.legend, loc=f"outside {side} center")
    labels = [str(handle.get_label()) for handle in handles]
    legend = _fit_legend(make, handles, labels, figure.bbox.width, columns)
    extra = max(0, legend.get_window_extent().height - 1.6 * em(figure))
    figure.set_figheight(figure.get_figheight() + extra / figure.dpi)


def _is_guide(handle: Artist) -> bool:
    return hasattr(handle, "get_color") and str(handle.get_color()) == GUIDE


def is_in_the_way(ax: Axes) -> bool:
    """Return whether a legend inside `ax` sticks out of it, or covers something drawn there."""
    legend = ax.get_legend()
    if legend is None or legend.get_label() == _BELOW:
        return False
    box = legend.get_window_extent().padded(-0.9 * legend.borderpad * _em_of(legend))
    if not box.overlaps(ax.bbox):
        return False
    return not (ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)) or _covers(box, ax)


def move_below(ax: Axes) -> None:
    """Move the legend of `ax` under the x label, in as many columns as fit."""
    old = ax.get_legend()
    assert old is not None
    labels = [text.get_text() for text in old.get_texts()]
    # The copy that a legend keeps of a handle lacks its error bars.
    whole = {handle.get_label(): handle for handle in ax.get_legend_handles_labels()[0]}
    handles = [whole.get(*pair) for pair in zip(labels, old.legend_handles, strict=True)]
    make = partial(
        ax.legend,
        title=old.get_title().get_text(),
        loc="upper center",
        handlelength=old.handlelength,
        borderaxespad=0.2,
    )
    _fit_legend(make, handles, labels, ax.bbox.width, len(labels)).set_label(_BELOW)
    anchor_below(ax)


def anchor_below(ax: Axes) -> float:
    """Keep a legend that `move_below` moved just under the x label, which a layout may shift.

    Return the legend's height in pixels, or 0 if `ax` has no such legend.
    """
    legend = ax.get_legend()
    if legend is None or legend.get_label() != _BELOW:
        return 0
    depth = ax.bbox.y0 - (ax.xaxis.get_tightbbox() or ax.bbox).y0
    down = ScaledTranslation(0, -depth / ax.figure.dpi, ax.figure.dpi_scale_trans)
    legend.set_bbox_to_anchor((0.5, 0), ax.transAxes + down)
    return legend.get_window_extent().height


def height_below(figure: Figure) -> float:
    """Return the pixels that legends take below their axes: the tallest legend of each row."""
    rows: dict[int, float] = {}
    for ax in figure.axes:
        row = round(ax.bbox.y0)
        rows[row] = max(rows.get(row, 0), anchor_below(ax))
    return sum(rows.values())


def _fit_legend(
    make: Callable[..., Legend],
    handles: Sequence[Artist | None],
    labels: Sequence[str],
    room: float,
    columns: int,
) -> Legend:
    """Make a legend with `make`, in the fewest lines that fit `room` pixels. Long labels wrap."""
    legend = make(handles, labels)
    size, texts = _em_of(legend), legend.get_texts()
    handle = (legend.handlelength + legend.handletextpad) * size
    room -= 2 * legend.borderpad * size
    for text in texts:
        wrap(text, room - handle)
    widths = np.array([handle + length_of(text) for text in texts])
    for most in range(min(columns, len(texts)), 1, -1):
        count = math.ceil(len(texts) / math.ceil(len(texts) / most))  # on as many lines
        gaps = (count - 1) * legend.columnspacing * size
        if sum(column.max() for column in np.array_split(widths, count)) + gaps <= room:
            legend.remove()
            return make(handles, [text.get_text() for text in texts], ncols=count)
    return legend


def _em_of(legend: Legend) -> float:
    return legend.prop.get_size_in_points() * legend.figure.dpi / 72


def _covers(box: Bbox, ax: Axes) -> bool:
    """Return whether `box` covers any line, marker, band, patch or text of `ax`."""
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        joined = line.get_linestyle() != "None" and len(path) > 1
        if box.count_contains(path.vertices) or (joined and path.intersects_bbox(box, False)):
            return True
    for each in ax.collections:
        if isinstance(each, PathCollection):
            if box.count_contains(each.get_offset_transform().transform(each.get_offsets())):
                return True
        elif any(
            each.get_transform().transform_path(path).intersects_bbox(box)
            for path in each.get_paths()
        ):
            return True
    return any(box.overlaps(each.get_window_extent()) for each in [*ax.patches, *ax.texts])
