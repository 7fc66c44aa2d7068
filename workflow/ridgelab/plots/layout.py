"""The last step of every figure: measure its texts and legends, and make room for them.

`arrange` lays out ridgelab's own figures, and `add_legend` lays out one axes in a user's figure.
Lengths are in pixels unless stated. A `side` is 0 for the width and 1 for the height.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from weakref import WeakSet

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import (
    ConstrainedLayoutEngine,
    LayoutEngine,
    PlaceHolderLayoutEngine,
    TightLayoutEngine,
)
from matplotlib.text import Text

from ridgelab.plots import legends
from ridgelab.plots.labels import length_of, thin_ticks, tick_crowding, wrap
from ridgelab.plots.theme import em

_MOST_ROUNDS = 12  # a figure with room to spare takes one, and a crowded one three or four
_COLLAPSED = r"(constrained_|Tight )layout not applied"  # how the engines' warnings begin
_LEAST_STRIP_HEIGHT = 3  # of a low panel beside taller ones, in font sizes
_drawn_on: WeakSet[Axes] = WeakSet()  # users' axes whose legends and labels may be moved


def arrange(figure: Figure, least: tuple[float, float] = (4.5, 6)) -> Figure:
    """Lay out a finished figure so that nothing overlaps, and fix that layout for every format.

    Titles and labels wrap, crowded numbers on an axis are thinned, and a legend that is in the way
    moves below its axes. The figure grows until its panels are `least` font sizes wide and high.
    """
    engine = figure.get_layout_engine() or ConstrainedLayoutEngine()
    for ax in figure.axes:
        if legend := ax.get_legend():
            legend.set_in_layout(False)
    _make_room(figure, engine, [ax for ax in figure.axes if ax.axison], least)
    figure.set_layout_engine(None)
    return figure


def add_legend(ax: Axes) -> Axes:
    """Add a legend to an axes in a user's figure, and return `ax`.

    The figure is changed only if something does not fit, and then as `arrange` changes it. The
    layout is not fixed, since the user may draw more.
    """
    figure = ax.figure.figure  # the whole figure, even if `ax` is in a subfigure
    # Take back the space that was added for an earlier call's legend.
    before = legends.height_below(figure)
    legend = ax.legend()
    figure.set_figheight(
        figure.get_figheight() + (legends.height_below(figure) - before) / figure.dpi
    )
    engine = figure.get_layout_engine()
    if ax.get_subplotspec() is None or isinstance(engine, PlaceHolderLayoutEngine):
        return ax  # the user has fixed the position of the axes
    _drawn_on.add(ax)
    if engine is None:
        if not _is_one_grid(figure) or _fits(figure, ax):
            return ax
        # Unlike constrained layout, tight layout accepts colour bars made without an engine.
        figure.set_layout_engine(engine := TightLayoutEngine(pad=0.5))
    legend.set_in_layout(False)
    _make_room(figure, engine, [each for each in figure.axes if each in _drawn_on], least=(3, 3))
    return ax


def _is_one_grid(figure: Figure) -> bool:
    """Return whether all axes lie on one grid, as tight layout requires."""
    places = [ax.get_subplotspec() for ax in figure.axes]
    grids = {place and place.get_topmost_subplotspec().get_gridspec() for place in places}
    return len(grids) == 1 and not figure.subfigs


def _fits(figure: Figure, ax: Axes) -> bool:
    """Return whether `ax`, with its labels and legend, is tidy as it stands."""
    box = ax.get_tightbbox() or ax.bbox
    others = [each.bbox for each in figure.axes if not each.bbox.overlaps(ax.bbox)]
    inside = figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    crowded = max(tick_crowding(ax.xaxis), tick_crowding(ax.yaxis)) > 1
    return inside and not (box.count_overlaps(others) or crowded or legends.is_in_the_way(ax))


def _make_room(
    figure: Figure,
    engine: LayoutEngine,
    axes: Sequence[Axes],
    least: tuple[float, float],
) -> None:
    """Run the layout engine and fix what still collides in `axes`, in turns, until all fits."""
    wrapped: dict[Text, tuple[str, float]] = {}
    for _ in range(_MOST_ROUNDS):
        if not _run_engine(figure, engine):
            _grow_from_collapse(figure, least)
        elif not (
            _grow(figure, axes, _growth_needed(figure, axes, least))
            or _fit_texts(figure, axes, wrapped)
            or _move_legends(figure, axes)
        ):
            return
    engine.execute(figure)


def _run_engine(figure: Figure, engine: LayoutEngine) -> bool:
    """Run the layout engine once. Return False if it found no room for the panels."""
    for ax in figure.axes:
        legends.anchor_below(ax)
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
    """Enlarge a figure that had no room for its panels, to fit each panel and its labels."""
    grids = [spec.get_geometry() for ax in figure.axes if (spec := ax.get_subplotspec())]
    counts = np.max(grids, axis=0)[1::-1]
    around = [
        np.subtract(box.size, ax.bbox.size)
        for ax in figure.axes
        if (box := ax.get_tightbbox(for_layout_only=True))
    ]
    needed = counts * (np.max(around, axis=0) + np.multiply(least, em(figure)))
    needed[1] += sum(each.get_window_extent().height for each in [*figure.legends, *figure.texts])
    size = np.maximum(figure.bbox.size, needed)
    figure.set_size_inches(*size * (1 if (needed > figure.bbox.size).any() else 1.3) / figure.dpi)


def _growth_needed(figure: Figure, axes: Sequence[Axes], least: tuple[float, float]) -> np.ndarray:
    """Return how many times wider and higher the panels must be to reach the `least` size."""
    sizes = np.array([ax.bbox.size for ax in axes if not _is_colour_bar(ax)]).reshape(-1, 2) / em(
        figure
    )
    if not len(sizes):
        return np.ones(2)
    (narrowest, lowest), tallest = sizes.min(axis=0), sizes[:, 1].max()
    return np.array([least[0] / narrowest, max(least[1] / tallest, _LEAST_STRIP_HEIGHT / lowest)])


def _grow(figure: Figure, axes: Sequence[Axes], factors: np.ndarray) -> bool:
    """Stretch the panels' width and height by `factors`, where over 1. Return whether they grew."""
    if (factors <= 1).all():
        return False
    extra = np.where(factors > 1, 1.03 * factors - 1, 0) * [
        _length_of_panels(axes, side) for side in (0, 1)
    ]
    figure.set_size_inches(*(figure.bbox.size + extra) / figure.dpi)
    return True


def _length_of_panels(axes: Sequence[Axes], side: int) -> float:
    """Return how much of the figure's width or height the panels take."""
    spans = {tuple(ax.bbox.get_points()[:, side].round()) for ax in axes}
    return sum(end - start for start, end in spans)


def _fit_texts(
    figure: Figure, axes: Sequence[Axes], wrapped: dict[Text, tuple[str, float]]
) -> bool:
    """Wrap titles and labels, thin out ticks, and grow the figure for what still does not fit.

    Return whether anything changed. `wrapped` keeps each text's original wording between rounds,
    with the room that it was last wrapped to.
    """
    changed, factors = False, np.ones(2)
    rooms = list(_rooms_for_texts(figure, axes))
    for text, room, _ in rooms:
        wrapped.setdefault(text, (text.get_text(), room))
    for text, _, side in rooms:
        before, (given, last_room) = text.get_text(), wrapped[text]
        # Panels with the same label wrap it at the same word.
        room = min(room for other, room, at in rooms if (wrapped[other][0], at) == (given, side))
        if length_of(text) > room or room > 1.1 * last_room:
            wrapped[text] = given, room
            text.set_text(given)
            wrap(text, room)
            changed |= text.get_text() != before
            factors[side] = max(factors[side], length_of(text) / room)
    for ax in axes:
        for side, axis in enumerate([ax.xaxis, ax.yaxis]):
            if thin_ticks(axis):
                changed = True
            else:
                factors[side] = max(factors[side], tick_crowding(axis))
    return _grow(figure, axes, factors) or changed


def _rooms_for_texts(figure: Figure, axes: Sequence[Axes]) -> Iterator[tuple[Text, float, int]]:
    """Yield each title and axis label, the length that it may have, and the side it runs along."""
    size = em(figure)
    for text in figure.texts:
        side = int(text.get_rotation() == 90)
        yield text, figure.bbox.size[side] - size, side
    for ax in filter(lambda ax: not _is_colour_bar(ax), axes):
        (left, right), (below, above) = _gaps(ax, 0), _gaps(ax, 1)
        titles = [each for each in ax.get_children() if isinstance(each, Text)]
        for text in [ax.xaxis.label, *(each for each in titles if each not in ax.texts)]:
            spare = {"left": right / 2, "right": left / 2}.get(text.get_horizontalalignment())
            if text.get_text():
                yield text, ax.bbox.width + (spare or min(left, right)) - 0.4 * size, 0
        if ax.get_ylabel():
            yield ax.yaxis.label, ax.bbox.height + min(below, above, 3 * size) - 0.2 * size, 1


def _gaps(ax: Axes, side: int) -> tuple[float, float]:
    """Return the space before and after `ax`, of which its texts may use half.

    That is the distance to the next panel, or twice the distance to the figure's edge.
    """
    start, end = ax.bbox.get_points()[:, side]
    before, after = [2 * start], [2 * (ax.figure.figure.bbox.size[side] - end)]
    for other in ax.figure.figure.axes:
        other_start, other_end = other.bbox.get_points()[:, side]
        before += [start - other_end] * bool(other_end <= start)
        after += [other_start - end] * bool(other_start >= end)
    return min(before), min(after)


def _move_legends(figure: Figure, axes: Sequence[Axes]) -> bool:
    """Move legends that are in the way below their axes. Return whether any moved.

    The figure grows by the tallest such legend in each row of panels.
    """
    moved = [ax for ax in axes if legends.is_in_the_way(ax)]
    before = legends.height_below(figure)
    for ax in moved:
        legends.move_below(ax)
    extra = legends.height_below(figure) - before
    figure.set_figheight(figure.get_figheight() + extra / figure.dpi)
    return bool(moved)


def _is_colour_bar(ax: Axes) -> bool:
    return ax.get_label() == "<colorbar>"
