"""The last step of every figure: its texts and legends are measured, and given room."""

import re
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import (
    ConstrainedLayoutEngine,
    LayoutEngine,
)
from matplotlib.text import Text

from ridgelab.plots import legends, ticks
from ridgelab.plots.theme import em
from ridgelab.plots.wrapping import length_of, wrap

_ROUNDS = 12  # a figure with room to spare takes one, and a crowded one three or four
_COLLAPSED = r"(constrained_|Tight )layout not applied"  # how the engines' warnings begin
_STRIP = 3  # the least height of a low panel beside taller ones, in font sizes


def arrange(figure: Figure, least: tuple[float, float] = (4.5, 6)) -> Figure:
    """Lay out a finished figure so that nothing overlaps, and fix that layout for every format.

    Titles and labels wrap, crowded numbers on an axis are thinned, and a legend that is in the way
    moves below its axes. The figure grows until its panels are `least` font sizes wide and high.
    """
    engine = figure.get_layout_engine() or ConstrainedLayoutEngine()
    for ax in figure.axes:
        if legend := ax.get_legend():
            legend.set_in_layout(False)
    settle(figure, engine, [ax for ax in figure.axes if ax.axison], least)
    figure.set_layout_engine(None)
    return figure


def settle(
    figure: Figure,
    engine: LayoutEngine,
    axes: Sequence[Axes],
    least: tuple[float, float],
) -> None:
    """Solve the layout and mend `axes`, in turns, until nothing is left to mend."""
    wrapped: dict[Text, tuple[str, float]] = {}
    for _ in range(_ROUNDS):
        if not _solve(figure, engine):
            _grow_from_collapse(figure, least)
        elif not (
            _grow(figure, axes, _size_needed(figure, axes, least))
            or _mend_texts(figure, axes, wrapped)
            or _mend_legends(figure, axes)
        ):
            return
    engine.execute(figure)


def _solve(figure: Figure, engine: LayoutEngine) -> bool:
    for ax in figure.axes:
        legends.hang(ax)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", _COLLAPSED)
        try:
            engine.execute(figure)
        except UserWarning as warning:
            if not re.match(_COLLAPSED, str(warning)):
                raise
            return False
    return True


def _grow_from_collapse(figure: Figure, least: tuple[float, float]) -> None:
    """To a size with room for each panel and all that is around it."""
    grids = [spec.get_geometry() for ax in figure.axes if (spec := ax.get_subplotspec())]
    counts = np.max(grids, axis=0)[1::-1]
    around = [
        box.size - ax.bbox.size
        for ax in figure.axes
        if (box := ax.get_tightbbox(for_layout_only=True))
    ]
    needed = counts * (np.max(around, axis=0) + np.multiply(least, em(figure)))
    needed[1] += sum(each.get_window_extent().height for each in [*figure.legends, *figure.texts])
    size = np.maximum(figure.bbox.size, needed)
    figure.set_size_inches(*size * (1 if (needed > figure.bbox.size).any() else 1.3) / figure.dpi)


def _size_needed(figure: Figure, axes: Sequence[Axes], least: tuple[float, float]) -> np.ndarray:
    """How many times wider and higher the panels must be."""
    sizes = np.array([ax.bbox.size for ax in axes if not _is_bar(ax)]).reshape(-1, 2) / em(figure)
    if not len(sizes):
        return np.ones(2)
    (narrowest, lowest), tallest = sizes.min(axis=0), sizes[:, 1].max()
    return np.array([least[0] / narrowest, max(least[1] / tallest, _STRIP / lowest)])


def _grow(figure: Figure, axes: Sequence[Axes], factors: np.ndarray) -> bool:
    """Stretch the panels by those of `factors` that are over 1. Return whether any was."""
    if (factors <= 1).all():
        return False
    extra = np.where(factors > 1, 1.03 * factors - 1, 0) * [_covered(axes, side) for side in (0, 1)]
    figure.set_size_inches(*(figure.bbox.size + extra) / figure.dpi)
    return True


def _covered(axes: Sequence[Axes], side: int) -> float:
    """How much of the figure's width (`side` 0) or height (1) is panels, in pixels."""
    spans = {tuple(ax.bbox.get_points()[:, side].round()) for ax in axes}
    return sum(end - start for start, end in spans)


def _mend_texts(
    figure: Figure, axes: Sequence[Axes], wrapped: dict[Text, tuple[str, float]]
) -> bool:
    """Return whether anything changed. `wrapped` has a text as it was given, and its last room."""
    changed, factors = False, np.ones(2)
    rooms = [
        (text, *wrapped.get(text, (text.get_text(), None)), room, side)
        for text, room, side in _rooms(figure, axes)
    ]
    for text, given, last_room, _, side in rooms:
        # Panels with the same label break it at the same place.
        room = min(room for _, other, _, room, at in rooms if (other, at) == (given, side))
        before = text.get_text()
        if length_of(text) > room or room > 1.1 * (last_room or room):
            wrapped[text] = given, room
            text.set_text(given)
            wrap(text, room)
            changed |= text.get_text() != before
            factors[side] = max(factors[side], length_of(text) / room)
    for ax in axes:
        for side, axis in enumerate([ax.xaxis, ax.yaxis]):
            if ticks.thin(axis):
                changed = True
            else:
                factors[side] = max(factors[side], ticks.stretch(axis))
    return _grow(figure, axes, factors) or changed


def _rooms(figure: Figure, axes: Sequence[Axes]) -> Iterator[tuple[Text, float, int]]:
    """Each title and label, the pixels that it may span, and whether across (0) or up (1)."""
    size = em(figure)
    for text in figure.texts:
        side = int(text.get_rotation() == 90)
        yield text, figure.bbox.size[side] - size, side
    for ax in filter(lambda ax: not _is_bar(ax), axes):
        (left, right), (below, above) = _gaps(ax, 0), _gaps(ax, 1)
        titles = [each for each in ax.get_children() if isinstance(each, Text)]
        for text in [ax.xaxis.label, *(each for each in titles if each not in ax.texts)]:
            spare = {"left": right / 2, "right": left / 2}.get(text.get_horizontalalignment())
            if text.get_text():
                yield text, ax.bbox.width + (spare or min(left, right)) - 0.4 * size, 0
        if ax.get_ylabel():
            yield ax.yaxis.label, ax.bbox.height + min(below, above, 3 * size) - 0.2 * size, 1


def _gaps(ax: Axes, side: int) -> tuple[float, float]:
    """To the next panel on each side, which may use half of that, or twice that to the edge."""
    start, end = ax.bbox.get_points()[:, side]
    before, after = [2 * start], [2 * (ax.figure.figure.bbox.size[side] - end)]
    for other in ax.figure.figure.axes:
        other_start, other_end = other.bbox.get_points()[:, side]
        before += [start - other_end] * bool(other_end <= start)
        after += [other_start - end] * bool(other_start >= end)
    return min(before), min(after)


def _mend_legends(figure: Figure, axes: Sequence[Axes]) -> bool:
    """Each row of panels gets the height of its tallest legend."""
    moved = [ax for ax in axes if legends.is_in_the_way(ax)]
    before = legends.height_below(figure)
    for ax in moved:
        legends.move_below(ax)
    extra = legends.height_below(figure) - before
    figure.set_figheight(figure.get_figheight() + extra / figure.dpi)
    return bool(moved)


def _is_bar(ax: Axes) -> bool:
    return ax.get_label() == "<colorbar>"
