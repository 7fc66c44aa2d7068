"""`fit_polynomial` against exact rational arithmetic."""

import math
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from designs import HARD, REDUNDANT, beside_a_timestamp, exact_fit
from sklearn.linear_model import Ridge
from sklearn.preprocessing import PolynomialFeatures

from ridgelab.polynomial.exact import correct_digits, dot, exact_coefficients
from ridgelab.polynomial.fit import RankWarning, fit_polynomial


def assert_fitted(fit, x, y, fitted):
    assert np.abs(fit.predict(x) - fitted).max() <= 1e-12 * np.ptp(y) + 1e-15 * np.abs(y).max()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalty", [0.0, 1e-12, 3.0, 1e15])
@pytest.mark.parametrize("case", HARD)
def test_hard_designs_give_the_exact_answer(case, penalty, intercept):
    rng = np.random.default_rng(0)
    x, degree = HARD[case][0](rng), HARD[case][1]
    y = 50 + rng.normal(size=len(x))
    coefficients, fitted, *_ = exact_fit(x, y, degree, penalty, intercept)
    fit = fit_polynomial(x, y, degree, penalty=penalty, intercept=intercept)
    assert fit.rank == len(coefficients)
    assert_fitted(fit, x, y, fitted)
    # A penalty can shrink a coefficient to 1e-13 of its neighbours, which costs it digits.
    assert correct_digits(fit.coefficients, coefficients) >= (11 if penalty else 13)
    assert fit.rmse == pytest.approx(np.sqrt(np.mean((y - fitted) ** 2)), rel=1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_random_designs_of_any_rank_give_the_exact_answer(seed):
    rng = np.random.default_rng(seed)
    variables, degree, rows = rng.integers(1, 4), rng.integers(1, 4), rng.integers(2, 25)
    levels = rng.integers(0, rng.integers(1, 9, variables), (rows, variables))
    x = (levels + rng.choice([0, 2000], variables)) * 2.0 ** rng.integers(-20, 20, variables)
    y, penalty, intercept = rng.normal(size=rows), rng.choice([0, 0, 0.5]), seed % 3 > 0
    coefficients, fitted, *_ = exact_fit(x, y, degree, penalty, intercept)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = fit_polynomial(x, y, degree, penalty=penalty, intercept=intercept)
    assert_fitted(fit, x, y, fitted)
    assert len(caught) == (penalty == 0 and fit.rank < len(fit.terms))
    if penalty == 0:
        assert fit.rank == np.count_nonzero(coefficients)
        assert correct_digits(fit.coefficients, coefficients) >= 13


@pytest.mark.filterwarnings("ignore:.*do not determine")
@pytest.mark.parametrize(("degree", "penalty"), [(1, 0), (2, 0), (3, 0), (1, 1e-3), (2, 1e-3)])
@pytest.mark.parametrize("case", REDUNDANT)
def test_redundant_columns_can_stand_in_for_the_intercept(case, degree, penalty):
    x, y = beside_a_timestamp(case, 1726000000)
    coefficients, fitted, *_ = exact_fit(x, y, degree, penalty, intercept=False)
    fit = fit_polynomial(x, y, degree, penalty=penalty, intercept=False)
    assert np.abs(fit.predict(x) - fitted).max() <= 1e-9 * np.ptp(y)
    if penalty == 0:
        assert correct_digits(fit.coefficients, coefficients) >= 11
        # Where the columns' relation is broken, it is still the polynomial that it reports.
        stray = x[:3] + np.arange(1, x.shape[1] + 1)
        design = PolynomialFeatures(degree, include_bias=False).fit(x).powers_.tolist()
        expected = [
            dot([math.prod(map(pow, row, term)) for term in design], coefficients)
            for row in stray.tolist()
        ]
        np.testing.assert_allclose(fit.predict(stray), np.array(expected, float), rtol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("start", "degree"), [(1726000000, 3), (1726000000000, 4)])
@pytest.mark.parametrize("case", REDUNDANT)
def test_a_penalised_fit_is_right_or_says_that_it_may_not_be(case, start, degree, intercept):
    x, y = beside_a_timestamp(case, start)
    _, fitted, *_ = exact_fit(x, y, degree, 1e-3, intercept)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = fit_polynomial(x, y, degree, penalty=1e-3, intercept=intercept)
    warned = any("may be off by" in str(warning.message) for warning in caught)
    assert warned or np.abs(fit.predict(x) - fitted).max() <= 1e-9 * np.ptp(y)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("case", ["years", "mixed scales"])
def test_standard_errors_and_r2_follow_their_formulas(case, intercept):
    rng = np.random.default_rng(1)
    x, degree = HARD[case][0](rng), HARD[case][1]
    y = rng.normal(size=len(x))
    fit = fit_polynomial(x, y, degree, intercept=intercept)
    size = len(fit.terms)
    exact = exact_fit(x, y, degree, intercept=intercept, probes=np.eye(size, dtype=int).tolist())
    inverse, rss = exact.leverages, float(exact.rss)  # the diagonal of the inverse of ΦᵀΦ
    expected = np.sqrt(np.array(inverse, float) * rss / (len(y) - size))
    np.testing.assert_allclose(fit.standard_errors, expected, rtol=1e-13)
    assert fit.r2 == pytest.approx(1 - rss / np.sum((y - intercept * y.mean()) ** 2), rel=1e-13)


def test_terms_and_penalty_are_scikit_learns():
    rng = np.random.default_rng(2)
    x, y = pd.DataFrame(rng.normal(size=(50, 3)), columns=["a", "b", "c"]), rng.normal(size=50)
    features = PolynomialFeatures(3).fit(x)
    design = features.transform(x)[:, 1:]
    peer, fit = Ridge(alpha=2.5).fit(design, y), fit_polynomial(x, y, 3, penalty=2.5)
    assert fit.terms == [name.replace(" ", "*") for name in features.get_feature_names_out()]
    np.testing.assert_allclose(fit.coefficients, [peer.intercept_, *peer.coef_], rtol=1e-9)
    assert fit.r2 == pytest.approx(peer.score(design, y))
    assert np.isnan(fit.standard_errors).all()
    np.testing.assert_allclose(fit.predict(x[["c", "a", "b"]]), peer.predict(design), rtol=1e-9)


def test_exact_data_give_exact_coefficients():
    x = np.arange(1.0, 12.0)
    assert fit_polynomial(x, 3 * x**2, 4).coefficients.tolist() == [0, 0, 3, 0, 0]
    assert exact_coefficients(x, 3 * x**2, 4) == [0, 0, 3, 0, 0]
    constant = fit_polynomial(x, np.full(11, 0.1), 2)
    assert constant.coefficients.tolist() == [0.1, 0, 0]
    assert math.isnan(constant.r2)


def test_degree_zero_is_the_mean_and_interpolation_has_no_standard_errors():
    assert fit_polynomial([1, 2, 3], [1, 2, 6], 0).coefficients.tolist() == [3]
    assert fit_polynomial([1, 2, 3], [1, 2, 6], 0, penalty=9).coefficients.tolist() == [3]
    assert np.isnan(fit_polynomial([1, 2, 3], [1, 2, 6], 2).standard_errors).all()


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_extreme_units_of_y_change_nothing(scale):
    x, y = np.arange(9), np.sin(np.arange(9))
    plain, scaled = fit_polynomial(x, y, 2), fit_polynomial(x, y * scale, 2)
    np.testing.assert_allclose(scaled.coefficients / scale, plain.coefficients, rtol=1e-13)
    np.testing.assert_allclose(scaled.standard_errors / scale, plain.standard_errors, rtol=1e-13)


def test_tensors_of_any_float_type_are_read():
    x = torch.arange(4, dtype=torch.bfloat16, requires_grad=True)
    assert fit_polynomial(x, 2 * x + 1, 1).coefficients.tolist() == [1, 2]


def test_large_integers_survive_beside_a_float_column():
    steps = np.arange(8)
    x = pd.DataFrame({"time": 2**60 + steps, "load": np.sin(steps)})
    for given in (x, x.astype(object).to_numpy().tolist()):
        assert fit_polynomial(given, 3 * steps, 1).coefficients[1] == 3


@pytest.mark.parametrize(
    ("extra", "involved"),
    [
        (lambda t: {"north": t.a > 5, "south": t.a <= 5}, ["1", "north", "south"]),
        (lambda t: {"fahrenheit": 1.8 * t.a + 32}, ["1", "a", "fahrenheit"]),
        (lambda t: {"offset": t.a + 1e7}, ["1", "a", "offset"]),
        (lambda t: {"total": t.a + t.b}, ["a", "b", "total"]),
        (lambda t: {"same": 7.0}, ["1", "same"]),
        (lambda t: {"zero": 0.0}, ["zero"]),
    ],
)
def test_a_dependent_column_is_named_and_changes_no_fitted_value(extra, involved):
    rng = np.random.default_rng(3)
    x = pd.DataFrame(rng.uniform(0, 10, (20, 2)).round(1), columns=["a", "b"])
    x, y = x.assign(**extra(x)), rng.normal(size=20)
    with pytest.warns(RankWarning, match=f"coefficients of {', '.join(involved)}\\."):
        fit = fit_polynomial(x, y, 1)
    reduced = fit_polynomial(x.iloc[:, :-1], y, 1)
    assert fit.rank == reduced.rank
    assert_fitted(fit, x, y, reduced.predict(x))
    expected = np.where(np.isin(fit.terms, involved), np.nan, [*reduced.standard_errors, 0])
    np.testing.assert_allclose(fit.standard_errors, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"degree": -1}, "degree must be"),
        ({"degree": 1.5}, "degree must be"),
        ({"degree": True}, "degree must be"),
        ({"degree": "best"}, 'whole number or "auto"'),
        ({"degree": 0, "intercept": False}, "no terms"),
        ({"degree": 10**9}, "1000000001 terms"),
        ({"degree": 8, "x": np.ones((3, 60))}, "7392009768 terms"),
        ({"penalty": -1}, "penalty must be"),
        ({"penalty": math.nan}, "penalty must be"),
        ({"x": [1, math.nan, 3]}, "x is NaN or infinite in 1 row.*index 1"),
        ({"y": [1, 2, -math.inf]}, "y is NaN or infinite"),
        ({"x": [1, 2]}, "x has 2 rows, but y has 3"),
        ({"x": [], "y": []}, "empty"),
        ({"x": ["a", "b", "c"]}, "real numbers"),
        ({"x": [1j, 2, 3]}, "real numbers"),
        ({"x": [[1], [2, 3], [4]]}, "real numbers"),
        ({"x": np.arange(3).astype("datetime64[D]")}, "real numbers"),
        ({"x": np.ma.masked_equal([1, 2, 3], 2)}, "masked"),
        ({"x": np.ones((3, 1, 1))}, "shape"),
        ({"y": np.ones((3, 2))}, "one column"),
        ({"names": ["a", "b"]}, "1 different name"),
        ({"x": [1e-200, 2e-200, 4e-200], "degree": 2}, "beyond the range"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit_polynomial(**{"x": [1, 2, 3], "y": [1, 4, 9], "degree": 1, **change})


def test_a_fit_can_be_pickled_and_checks_what_it_predicts():
    fit = pickle.loads(pickle.dumps(fit_polynomial([1, 2, 3], [1, 4, 9], 2)))
    assert fit.predict(5).tolist() == [25]
    assert fit.predict([]).shape == (0,)
    with pytest.raises(ValueError, match=r"shape \(rows, 1\)"):
        fit.predict([[1, 2]])


def test_the_design_matrix_is_never_stored():
    x = np.linspace(0, 1, 50_000)
    fit_polynomial(x[:50], x[:50], 1)  # compile
    tracemalloc.start()
    fit_polynomial(x, x, 30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * x.nbytes
