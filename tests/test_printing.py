"""A fit, a solution and an evaluation each print as a short summary, and as a table in Jupyter."""

from xml.etree import ElementTree

import numpy as np
import pytest

import ridgelab


def tables_of(result):
    """The cells of the printed table, and those of the HTML one."""
    _, *lines = repr(result).splitlines()
    rows = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>").iter("tr")
    return [line.split() for line in lines], [" ".join(row.itertext()).split() for row in rows]


def test_a_fit_shows_its_terms_and_keeps_names_as_text():
    fit = ridgelab.fit_polynomial([0, 1, 2, 3], [1, 3, 5, 8], 1, names=["<b>&x"])
    text, html = tables_of(fit)
    assert repr(fit).startswith("PolynomialFit(degree=1, rows=4, rank=2, r2=0.988785,")
    assert text == html
    assert [row[0] for row in text] == ["term", "1", "<b>&x"]
    assert [float(row[1]) for row in text[1:]] == fit.coefficients.tolist()


def test_a_solution_shows_its_first_coefficients():
    solution = ridgelab.solve(np.eye(500), np.arange(500) / 4, method="gd", history=True)
    text, html = tables_of(solution)
    assert repr(solution).startswith(f"Solution(converged=True, steps={solution.steps},")
    assert text == html
    assert (text[2], text[-1], len(text)) == (["1", "0.25"], ["...", "480", "more"], 22)


def test_an_evaluation_shows_its_main_scores():
    result = ridgelab.evaluate(lambda x, y: 0 * y, dim=2, points=4, noise_variance=0.25, prompts=64)
    text, html = tables_of(result)
    assert repr(result).startswith("Evaluation(dim=2, points=4, noise_variance=0.25)\n")
    assert text == html
    assert text[0] == ["estimator", "distribution", "mse_per_dim", "se", "delta_ridge"]
    shown = {row[0]: float(row[2]) for row in text[1:]}
    scores = result.summary.set_index("estimator")["mse_per_dim"].to_dict()
    assert shown == pytest.approx(scores, rel=1e-3)
