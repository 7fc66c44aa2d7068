"""Names as a figure shows them. Built-in names are spelled out, and users' names are kept."""

from typing import Any

from ridgelab.plots.theme import plain

_ESTIMATORS = {
    "bayes": "Bayes",
    "dmmse": "dMMSE",
    "smoothed_dmmse": "smoothed dMMSE",
    "least_squares": "least squares",
    "gradient_descent": "gradient descent",
    "linear_attention": "linear attention",
    "nearest_neighbours": "nearest neighbours",
}
_DISTRIBUTIONS = {
    "gaussian": "Gaussian",
    "orthogonal_query": "orthogonal query",
    "repeated_query": "repeated query",
    "mixed_noise": "mixed noise",
    "relu": "ReLU",
}


def label_of(estimator: Any) -> str:
    label = _ESTIMATORS.get(estimator, plain(str(estimator)))
    # A legend leaves out any label that starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def title_of(distribution: Any) -> str:
    return _DISTRIBUTIONS.get(distribution, plain(str(distribution)))
