"""Each estimator's colour, marker and dashes. No two differ by colour alone."""

from collections.abc import Collection, Iterable
from itertools import chain, count
from typing import Any
from weakref import WeakKeyDictionary

from matplotlib.axes import Axes

from ridgelab.icl.baselines.registry import BASELINES
from ridgelab.plots.theme import MARKERS, PALETTE, plain, scaled

Style = dict[str, Any]

LINE_STYLES = ("-", "--", "-.", ":")
_SOLID = 7  # the later markers resemble these first ones, so their lines are dashed
# A built-in estimator has this place among the styles, in every figure.
_PLACES = {name: each.style for name, each in BASELINES.items() if each.style is not None}
_PLACES["transformer"] = 2
# Other names take the first free place of these. Black also draws ridge's exact risk.
_FOR_OTHERS = (2, 3, 4, 5, 8, 9, 10, 11, 7, 6, 1, 0)
_given: WeakKeyDictionary[Axes, dict[Any, int]] = WeakKeyDictionary()


def styles_of(estimators: Iterable[Any], ax: Axes) -> dict[Any, Style]:
    """Of these estimators, and of those already in the figure of `ax`, which keep theirs."""
    drawn = [other for other in [*ax.figure.axes, ax] if other.lines]
    places = {name: at for other in drawn for name, at in _given.get(other, {}).items()}
    new = [name for name in dict.fromkeys(estimators) if name not in places]
    for name in sorted(new, key=lambda name: name not in _PLACES):
        own = [_PLACES[name]] if name in _PLACES else []
        choices = chain(own, _FOR_OTHERS, count(len(PALETTE)))
        places[name] = next(at for at in choices if at not in places.values())
    _given[ax] = places
    return {name: _style(at) for name, at in places.items()}


def _style(place: int) -> Style:
    """The colours come round again after twelve with other dashes, and after 48 other markers."""
    lap, index = divmod(place, len(PALETTE))
    dashes = (index >= _SOLID) + 2 * lap + lap // 2
    return {
        "color": PALETTE[index],
        "marker": MARKERS[(index + lap // len(LINE_STYLES)) % len(MARKERS)],
        "linestyle": LINE_STYLES[dashes % len(LINE_STYLES)],
    }


def variant(
    styles: dict[Any, Style], name: Any, index: int, among: Collection[Any], dashed: bool
) -> Style:
    """For curve number `index` of an estimator that has several, as all those `among` have.

    They share out the markers that no estimator uses. Dashes tell the curves apart where those run
    out, or from the start if `dashed`.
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


# Names as a figure shows them. Built-in names are spelled out, and users' names are kept.

_DISTRIBUTIONS = {
    "gaussian": "Gaussian",
    "orthogonal_query": "orthogonal query",
    "repeated_query": "repeated query",
    "mixed_noise": "mixed noise",
    "relu": "ReLU",
}


def label_of(estimator: Any) -> str:
    label = BASELINES[estimator].label if estimator in BASELINES else plain(str(estimator))
    # A legend leaves out any label that starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def title_of(distribution: Any) -> str:
    return _DISTRIBUTIONS.get(distribution, plain(str(distribution)))
