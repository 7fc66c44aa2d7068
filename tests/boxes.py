"""A check of a figure's rendered boxes: nothing overlaps, is clipped, or is squeezed flat."""

import warnings
from itertools import combinations
from unittest import mock

import numpy as np
from matplotlib import rcParams
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D
from matplotlib.text import Text

TOUCH = 0.3  # boxes may share this many points, since a text's box is a little larger than its ink
LEAST_SIDE = 2.5  # of an axes, in font sizes


def assert_tidy(figure):
    """Call this inside the theme that the figure was made in."""
    found = faults(figure)
    assert not found, "\n".join(found)


def faults(figure):
    texts, found = _draw(figure)
    touch = TOUCH * figure.dpi / 72
    words = [text.get_text() for text in texts]
    corners = np.reshape([box.get_points() for box in texts.values()], (-1, 2, 2))
    shared = np.minimum(corners[:, None, 1], corners[:, 1]) - np.maximum(
        corners[:, None, 0], corners[:, 0]
    )
    for one, other in np.argwhere(np.triu(shared.min(axis=2) > touch, 1)):
        found.append(f"{words[one]!r} overlaps {words[other]!r}")
    page = figure.bbox.padded(touch)
    found += [f"{t.get_text()!r} is clipped" for t, box in texts.items() if not _inside(box, page)]

    axes = [ax for ax in figure.axes if ax.get_visible() and ax.axison]
    for ax in axes:
        sides = ax.bbox.size * 72 / figure.dpi / rcParams["font.size"]
        if (max(sides) if ax.get_label() == "<colorbar>" else min(sides)) < LEAST_SIDE:
            found.append(f"an axes has collapsed to {sides.round(1)} font sizes")
        if not _inside(ax.bbox, page):
            found.append("an axes is clipped")
    if any(_overlap(one.bbox, other.bbox, touch) for one, other in combinations(axes, 2)):
        found.append("two axes overlap")

    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        margin = legend.borderpad * legend.prop.get_size() * figure.dpi / 72
        box, own = legend.get_window_extent().padded(-margin), legend.findobj(Text)
        if not _inside(box, page):
            found.append("a legend is clipped")
        for text, text_box in texts.items():
            if text not in own and _overlap(box, text_box, touch):
                found.append(f"a legend covers {text.get_text()!r}")
        for ax in axes:
            if not _overlap(box, ax.bbox, touch):
                continue
            if ax is not legend.axes:
                found.append("a legend covers an axes that is not its own")
            elif not _inside(box, ax.bbox.padded(touch)):
                found.append("a legend crosses the edge of its axes")
            elif _covers_data(box, ax):
                found.append("a legend covers data")
    return found


def _draw(figure):
    """The box of each text that a draw really puts on the page, and the layout's warnings."""
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer)  # without an annotation's arrow

    # This is `draw_without_rendering`, but with the renderer that has already measured the texts.
    renderer = figure._get_renderer()
    with (
        mock.patch.object(Text, "draw", record),
        mock.patch.object(Line2D, "draw", _skip),
        renderer._draw_disabled(),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        figure.draw(renderer)
    return boxes, [str(each.message) for each in caught if "layout" in str(each.message)]


def _skip(line, renderer):
    """Draw nothing. Lines take a while to draw, and hold no text."""


def _overlap(one, other, touch):
    return (np.minimum(one.max, other.max) - np.maximum(one.min, other.min)).min() > touch


def _inside(box, outer):
    return outer.contains(*box.min) and outer.contains(*box.max)


def _covers_data(box, ax):
    for line in filter(lambda line: line.get_visible(), ax.lines):
        path = line.get_transform().transform_path(line.get_path())
        joined = line.get_linestyle() != "None" and len(path.vertices) > 1
        if box.count_contains(path.vertices) or (joined and path.intersects_bbox(box, False)):
            return True
    for each in ax.collections:
        if isinstance(each, PathCollection):
            points = each.get_offset_transform().transform(np.asarray(each.get_offsets()))
            if box.count_contains(points):
                return True
        elif any(
            each.get_transform().transform_path(path).intersects_bbox(box)
            for path in each.get_paths()
        ):
            return True
    return any(box.overlaps(each.get_window_extent()) for each in [*ax.patches, *ax.images])
