import numpy as np
import pytest

from ridgelab.polynomial.cross_validation import cross_validate
from ridgelab.polynomial.fit import fit_polynomial


@pytest.mark.parametrize(("penalty", "intercept"), [(0, True), (0.3, True), (0, False), (2, False)])
def test_five_rows_give_the_leave_one_out_formula(penalty, intercept):
    x, y = np.random.default_rng(0).normal(size=(2, 5))
    result = cross_validate(x, y, [3, 1, 2], penalty=penalty, intercept=intercept)
    assert result.degrees == [1, 2, 3]
    for degree, mse, se in zip(result.degrees, result.mse, result.se, strict=True):
        powers = np.arange(not intercept, degree + 1)
        design = x[:, None] ** powers
        hat = design @ np.linalg.solve(design.T @ design + penalty * np.diag(powers > 0), design.T)
        errors = ((y - hat @ y) / (1 - hat.diagonal())) ** 2
        assert (mse, se) == pytest.approx((errors.mean(), errors.std(ddof=1) / 5**0.5), rel=1e-6)


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("degree", range(6))
def test_the_true_degree_is_chosen(degree, noise):
    rng = np.random.default_rng(degree)
    t = rng.uniform(-1, 1, 200)
    y = np.cos(degree * np.arccos(t)) + rng.normal(0, noise, 200)  # a Chebyshev polynomial
    assert cross_validate(t, y).chosen == degree


def test_the_order_of_the_rows_does_not_matter():
    x, y = np.random.default_rng(1).integers(0, 9, (2, 40))
    assert cross_validate(x, y).mse.tolist() == cross_validate(x[::-1], y[::-1]).mse.tolist()


def test_default_degrees_leave_each_fold_more_rows_than_terms():
    rng = np.random.default_rng(2)
    assert cross_validate(rng.random(10), rng.random(10)).degrees == [0, 1, 2, 3, 4, 5, 6]
    assert cross_validate(rng.random((20, 3)), rng.random(20), intercept=False).degrees == [1, 2]
    with pytest.raises(ValueError, match="at least 3 rows"):
        cross_validate([1, 2], [1, 2])


@pytest.mark.parametrize("model", [{}, {"penalty": 50.0}, {"intercept": False}])
def test_degree_auto_fits_the_chosen_degree(model):
    x = np.linspace(-1, 1, 40)
    y = 3 + 4 * x**3 + np.random.default_rng(0).normal(0, 0.1, 40)
    fit, chosen = fit_polynomial(x, y, "auto", **model), cross_validate(x, y, **model).chosen
    assert (fit.degree == 3) == (not model)
    assert fit.coefficients.tolist() == fit_polynomial(x, y, chosen, **model).coefficients.tolist()
