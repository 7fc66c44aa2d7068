"""Drawing on an axes of the user's own figure, which is changed only if something does not fit."""

from typing import Any
from weakref import WeakSet

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import PlaceHolderLayoutEngine, TightLayoutEngine

from ridgelab.plots import legends, ticks
from ridgelab.plots.layout import settle

_drawn_on: WeakSet[Axes] = WeakSet()  # the only axes whose legends and labels may be moved


def current_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.gca()


def add_legend(ax: Axes) -> Axes:
    """Add a legend, and make room as `arrange` does. Return `ax`.

    The layout is not fixed, since the user may draw more.
    """
    figure: Any = ax.get_figure(root=True)
    # An earlier call's legend gives back its room.
    before = legends.height_below(figure)
    legend = ax.legend()
    figure.set_figheight(
        figure.get_figheight() + (legends.height_below(figure) - before) / figure.dpi
    )
    engine = figure.get_layout_engine()
    if ax.get_subplotspec() is None or isinstance(engine, PlaceHolderLayoutEngine):
        return ax  # the user has fixed its place
    _drawn_on.add(ax)
    if engine is None:
        if not _is_one_grid(figure) or _fits(figure, ax):
            return ax
        # Unlike constrained layout, this goes with the colour bars of a figure that had no engine.
        figure.set_layout_engine(engine := TightLayoutEngine(pad=0.5))
    legend.set_in_layout(False)
    settle(figure, engine, [each for each in figure.axes if each in _drawn_on], least=(3, 3))
    return ax


def _is_one_grid(figure: Figure) -> bool:
    places = [ax.get_subplotspec() for ax in figure.axes]
    grids = {place and place.get_topmost_subplotspec().get_gridspec() for place in places}
    return len(grids) == 1 and not figure.subfigs


def _fits(figure: Figure, ax: Axes) -> bool:
    box: Any = ax.get_tightbbox()
    others = [each.bbox for each in figure.axes if not each.bbox.overlaps(ax.bbox)]
    inside = figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    crowded = max(ticks.stretch(ax.xaxis), ticks.stretch(ax.yaxis)) > 1
    return inside and not (box.count_overlaps(others) or crowded or legends.is_in_the_way(ax))
