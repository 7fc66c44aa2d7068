"""Each estimator's label, colour, marker and dashes. No two styles differ by colour alone."""

from collections.abc import Collection, Iterable
from itertools import chain, count
from weakref import WeakKeyDictionary

from matplotlib.axes import Axes

from ridgelab.icl.baselines.registry import BASELINES
from ridgelab.plots.theme import MARKERS, PALETTE, Style, plain, scaled

LINE_STYLES = ("-", "--", "-.", ":")
_SOLID = 7  # styles with solid lines. Later markers resemble theirs, so later lines are dashed.
# Styles are numbered by their index in the palette. These names keep one index in every figure.
_PLACES = {name: each.style for name, each in BASELINES.items() if each.style is not None}
_PLACES["transformer"] = 2
# Other names take the first free index of these. Black (6) is late: it draws ridge's exact risk.
_FOR_OTHERS = (2, 3, 4, 5, 8, 9, 10, 11, 7, 6, 1, 0)
_places_on: WeakKeyDictionary[Axes, dict[str, int]] = WeakKeyDictionary()
_DISTRIBUTIONS = {
    "gaussian": "Gaussian",
    "orthogonal_query": "orthogonal query",
    "repeated_query": "repeated query",
    "mixed_noise": "mixed noise",
    "relu": "ReLU",
}


def styles_of(estimators: Iterable[str], ax: Axes) -> dict[str, Style]:
    """Give each estimator a style, and include those already in the figure, which keep theirs."""
    drawn = [other for other in [*ax.figure.axes, ax] if other.lines]
    places = {name: at for other in drawn for name, at in _places_on.get(other, {}).items()}
    new = [name for name in dict.fromkeys(estimators) if name not in places]
    for name in sorted(new, key=lambda name: name not in _PLACES):
        own = [_PLACES[name]] if name in _PLACES else []
        choices = chain(own, _FOR_OTHERS, count(len(PALETTE)))
        places[name] = next(at for at in choices if at not in places.values())
    _places_on[ax] = places
    return {name: _style(at) for name, at in places.items()}


def _style(place: int) -> Style:
    """Make a style. After 12 the colours repeat with other dashes; after 48, other markers."""
    lap, index = divmod(place, len(PALETTE))
    dashes = (index >= _SOLID) + 2 * lap + lap // 2
    return {
        "color": PALETTE[index],
        "marker": MARKERS[(index + lap // len(LINE_STYLES)) % len(MARKERS)],
        "linestyle": LINE_STYLES[dashes % len(LINE_STYLES)],
    }


def variant(
    styles: dict[str, Style], name: str, index: int, among: Collection[str], dashed: bool
) -> Style:
    """Vary an estimator's style for its curve number `index`.

    `among` names all the estimators that have several curves. They share out the markers that no
    estimator uses. Dashes tell curves apart once those run out, or from the start if `dashed`.
    """
    used = {MARKERS[0], *(style["marker"] for style in styles.values())}
    spare = [marker for marker in MARKERS if marker not in used]
    rank = [each for each in styles if each in among].index(name)
    markers = [styles[name]["marker"], *spare[rank :: len(among)]]
    lap, at = divmod(index, len(markers))
    shift = lap + at * dashed
    dashes = LINE_STYLES[(LINE_STYLES.index(styles[name]["linestyle"]) + shift) % len(LINE_STYLES)]
    style = styles[name] | {"marker": markers[at], "linestyle": dashes}
    # Close markers hide the dashes, so every other curve has hollow ones.
    return style | hollow() if (shift + lap // len(LINE_STYLES)) % 2 else style


def hollow() -> Style:
    return {"markerfacecolor": "white", "markeredgewidth": scaled(0.6)}


def label_of(estimator: str) -> str:
    """An estimator's name in a legend: a built-in's label, or a user's name as it is."""
    label = BASELINES[estimator].label if estimator in BASELINES else plain(str(estimator))
    # A legend leaves out any label that starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def title_of(distribution: str) -> str:
    """A distribution's name in a panel's title."""
    return _DISTRIBUTIONS.get(distribution, plain(str(distribution)))
