"""What the solver figures share: each solver keeps its colour and marker in all of them."""

from collections.abc import Iterable

from ridgelab.plots.theme import MARKERS, PALETTE

ORDER = ("cholesky", "gd", "sgd", "inverse", "qr", "svd")
NAMES = {"gd": "gradient descent", "sgd": "SGD"}


def styles(solvers: Iterable[str]) -> dict[str, dict[str, str]]:
    names = dict.fromkeys([*ORDER, *solvers])
    return {
        name: {"color": PALETTE[i % len(PALETTE)], "marker": MARKERS[i % len(MARKERS)]}
        for i, name in enumerate(names)
    }
