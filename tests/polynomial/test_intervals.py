"""`fit.interval` against exact arithmetic, statsmodels and simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from designs import HARD, REDUNDANT, beside_a_timestamp, exact_design, exact_fit
from scipy import stats
from sklearn.preprocessing import PolynomialFeatures

from ridgelab.polynomial.fit import fit_polynomial, predict_with_interval

pytestmark = pytest.mark.filterwarnings("ignore:.*do not determine")


def exact_bounds(x, y, degree, intercept, new, rank):
    """The 95% confidence bounds, as an array (2, rows). NaN where φ is not in the rows' span."""
    probes = exact_design(new, degree, intercept)
    exact = exact_fit(x, y, degree, intercept=intercept, probes=probes)
    quantile, bounds = stats.t.ppf(0.975, len(y) - rank), []
    for row, leverage in zip(probes, exact.leverages, strict=True):
        variance = math.nan if leverage is None else leverage * exact.rss / (len(y) - rank)
        half = quantile * math.sqrt(variance)
        bounds.append(float(row @ exact.coefficients) + np.array([-half, half]))
    return np.transpose(bounds)


def assert_exact(x, y, degree, intercept, new, tolerance):
    """Each bound is within `tolerance` of the interval's width, or undefined where it should be."""
    fit = fit_polynomial(x, y, degree, intercept=intercept)
    expected = exact_bounds(x, y, degree, intercept, new, fit.rank)
    found = predict_with_interval(fit, new, kind="confidence")
    defined = ~np.isnan(expected[0])
    assert np.isfinite(found.low).tolist() == defined.tolist()
    errors = np.abs([found.low, found.high] - expected)
    # With no intercept the width at the origin is 0, which only double-double rounding exceeds.
    assert (errors <= tolerance * (expected[1] - expected[0]) + 1e-24)[:, defined].all()
    return defined


@pytest.mark.parametrize("intercept", [True, False])
def test_years_at_degree_six_are_exact_between_and_beyond_the_data(intercept):
    years = np.arange(1959, 2025)
    y = 315 + (years - 1959) ** 1.5 / 5 + np.random.default_rng(0).normal(size=len(years))
    assert assert_exact(years, y, 6, intercept, [1900, 1959, 1990.5, 2025, 2100], 1e-12).all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("case", HARD)
def test_hard_designs_give_the_exact_bounds(case, intercept):
    rng = np.random.default_rng(0)
    x, degree = HARD[case][0](rng), HARD[case][1]
    y = 50 + rng.normal(size=len(x))
    assert assert_exact(x[1:], y[1:], degree, intercept, x[[0, -1]], 1e-12).all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("case", REDUNDANT)
def test_redundant_columns_have_bounds_where_their_relation_holds(case, degree, intercept):
    x, y = beside_a_timestamp(case, 1726000000)
    later = beside_a_timestamp(case, 1726100000)[0][:1]
    new = np.vstack([x[:1], later, x[:1] + np.arange(1, x.shape[1] + 1)])
    assert assert_exact(x, y, degree, intercept, new, 1e-9)[:2].all()


@pytest.mark.parametrize("seed", range(40))
def test_random_designs_of_any_rank_give_the_exact_bounds(seed):
    rng = np.random.default_rng(seed)
    variables, degree = rng.integers(1, 4), rng.integers(1, 4)
    levels = rng.integers(0, rng.integers(1, 6, variables), (25, variables))
    levels = np.vstack([levels, rng.integers(-2, 7, (3, variables))])
    x = (levels + rng.choice([0, 2000], variables)) * 2.0 ** rng.integers(-20, 20, variables)
    assert assert_exact(x[:25], rng.normal(size=25), degree, seed % 3 > 0, x[24:], 1e-12)[0]


def test_a_relation_that_holds_only_to_rounding_still_has_bounds():
    rng = np.random.default_rng(0)
    celsius, y, new = rng.uniform(0, 30, 40), rng.normal(size=40), np.array([-273.15, 12.3, 5000])
    fit = fit_polynomial(np.column_stack([celsius, 1.8 * celsius + 32]), y, 3)
    expected = fit_polynomial(celsius, y, 3).interval(new)
    np.testing.assert_allclose(fit.interval(np.column_stack([new, 1.8 * new + 32])), expected)
    with pytest.raises(ValueError, match=r"in 1 row\(s\), first at index 1: .*rank deficient"):
        fit.interval([[10, 50], [10, 50.001]])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("variables", "degree", "level"), [(1, 3, 0.95), (3, 2, 0.5), (2, 1, 0.999)]
)
def test_both_kinds_agree_with_statsmodels(variables, degree, level, intercept):
    linear_model = pytest.importorskip("statsmodels.regression.linear_model")
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(25, variables)), rng.normal(size=25)
    new = 2 * rng.normal(size=(2500, variables))  # several blocks
    expand = PolynomialFeatures(degree, include_bias=intercept).fit_transform
    theirs = linear_model.OLS(y, expand(x)).fit().get_prediction(expand(new))
    fit = fit_polynomial(x, y, degree, intercept=intercept)
    for kind in ("prediction", "confidence"):
        expected = theirs.conf_int(obs=kind == "prediction", alpha=1 - level).T
        np.testing.assert_allclose(fit.interval(new, level, kind), expected, 1e-10, 1e-11)


def test_intervals_cover_at_their_rate():
    """With 5 degrees of freedom, a Gaussian quantile would cover 84% in place of 90%."""
    rng, repeats, level = np.random.default_rng(0), 2000, 0.9
    years, new = np.arange(2000, 2012), np.array([2000, 2005.5, 2014])
    truth = np.polynomial.Polynomial(rng.normal(size=7), domain=[2000, 2011])
    at_years, at_new, covered = truth(years), truth(new), np.zeros((2, len(new)))
    for _ in range(repeats):
        fit = fit_polynomial(years, at_years + rng.normal(size=len(years)), 6)
        targets = {"confidence": at_new, "prediction": at_new + rng.normal(size=len(new))}
        for count, (kind, target) in zip(covered, targets.items(), strict=True):
            low, high = fit.interval(new, level, kind)
            count += (low < target) & (target < high)
    assert np.abs(covered / repeats - level).max() < 4 * math.sqrt(level * (1 - level) / repeats)


def test_degree_zero_gives_the_interval_of_a_mean():
    y = np.array([3.0, 1, 4, 1, 5])
    expected = stats.ttest_1samp(y, 0).confidence_interval()
    found = fit_polynomial(range(5), y, 0).interval(99, kind="confidence")
    np.testing.assert_allclose(np.ravel(found), expected)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_bounds_follow_the_units_of_y(scale):
    x, y = np.arange(6), np.array([3.0, 1, 4, 1, 5, 9])
    expected = np.multiply(fit_polynomial(x, y, 2).interval(x), scale)
    np.testing.assert_allclose(fit_polynomial(x, y * scale, 2).interval(x), expected, 1e-13)


def test_x_is_read_as_predict_reads_it():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["a", "b", "y"])
    fit = fit_polynomial(table[["a", "b"]], table.y, 1)
    np.testing.assert_array_equal(
        fit.interval(table[["y", "b", "a"]]), fit.interval(table.to_numpy()[:, :2])
    )
    assert np.shape(fit.interval(table[:0])) == (2, 0)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ({"penalty": 1e-9}, {}, "undefined: a penalty"),
        ({"degree": 3}, {}, "undefined: .*no residual degrees of freedom"),
        ({"x": [1, 1, 2, 2]}, {"x": [1.5]}, "undefined: .*rank deficient"),
        ({}, {"x": [1, 1e200]}, "index 1: .*beyond the range of float64"),
        ({}, {"x": [math.nan]}, "x is NaN"),
        ({}, {"kind": "credible"}, "kind must be"),
        *[({}, {"level": level}, "level must be") for level in (0, 1, 95, math.nan, "0.9", None)],
    ],
)
def test_an_undefined_interval_names_its_cause(model, arguments, message):
    fit = fit_polynomial(**{"x": [1, 2, 3, 4], "y": [1, 3, 2, 7], "degree": 2, **model})
    with pytest.raises(ValueError, match=message):
        fit.interval(**{"x": [2], **arguments})
