"""Replicates, paired differences, Δ at each K and `dmmse_weight`, against naive formulas."""

import numpy as np
import pandas as pd
import pytest
import torch

import ridgelab
from ridgelab import evaluate

SETTING = {"dim": 3, "points": 6, "noise_variance": 0.25}
POOL = ridgelab.sample_pool(3, 4)
PROMPTS = 1500
WEIGHTS = {"a": [0.1, 0.5, 1.2], "b": [0.3, 0.4], "c": [0.9]}


def blend(weight):
    def predict(x, y):
        return weight * ridgelab.dmmse(x, y, POOL, 0.25) + (1 - weight) * ridgelab.ridge(x, y, 0.25)

    return predict


@pytest.fixture(scope="module")
def result():
    models = {name: [*map(blend, weights)] for name, weights in WEIGHTS.items()}
    return evaluate(models, **SETTING, pool=POOL, prompts=PROMPTS)


def squares(name, distribution, to=None):
    """(replicates, prompts, K): squared differences from the labels, or from a predictor."""
    pool = POOL if distribution == "pool" else None
    x, y = ridgelab.sample_prompts(**SETTING, prompts=PROMPTS, pool=pool)
    target = y if to is None else to(x, y)
    return np.stack([(blend(w)(x, y).double() - target).square() for w in WEIGHTS[name]])


@pytest.mark.parametrize("distribution", ["pool", "gaussian"])
@pytest.mark.parametrize("name", ["a", "b"])
def test_the_scores_of_replicates_are_averaged(result, name, distribution):
    chosen = f"estimator == '{name}' and distribution == '{distribution}'"
    by_k, [row] = result.by_k.query(chosen), result.summary.query(chosen).itertuples()
    errors = squares(name, distribution)
    close = {"rtol": 1e-5, "atol": 1e-9}
    np.testing.assert_allclose(by_k.mse, errors.mean((0, 1)), **close)
    np.testing.assert_allclose(by_k.se, errors.mean(0).std(0, ddof=1) / PROMPTS**0.5, **close)
    np.testing.assert_allclose(by_k.replicate_sd, errors.mean(1).std(0, ddof=1), **close)
    np.testing.assert_allclose(by_k["median"], np.median(errors, 1).mean(0), **close)
    assert row.replicate_sd == pytest.approx(errors.mean((1, 2)).std(ddof=1) / 3, rel=1e-5)
    assert (row.replicates, row.prompts, row.pools) == (len(WEIGHTS[name]), PROMPTS, 1)
    for column, baseline in {"delta_ridge": blend(0), "delta_dmmse": blend(1)}.items():
        deltas = squares(name, distribution, baseline)
        np.testing.assert_allclose(by_k[column], deltas.mean((0, 1)), **close)
        at_k = deltas.mean(1).std(0, ddof=1)
        np.testing.assert_allclose(by_k[f"{column}_replicate_sd"], at_k, **close)
        spread = deltas.mean((1, 2)).std(ddof=1) / 3
        assert getattr(row, f"{column}_replicate_sd") == pytest.approx(spread, rel=1e-5)


def test_dmmse_weight_is_the_weight_of_a_blend(result):
    for row in result.summary.itertuples():
        weights = pd.Series((WEIGHTS | {"ridge": [0], "dmmse": [1]})[row.estimator])
        assert row.dmmse_weight == pytest.approx(weights.mean(), abs=1e-6)
        assert row.dmmse_weight_replicate_sd == pytest.approx(weights.std(), abs=1e-6, nan_ok=True)


def test_dmmse_weight_is_empty_without_two_baselines_that_differ():
    assert evaluate({}, **SETTING, prompts=9).summary.dmmse_weight.isna().all()
    both_zero = evaluate({}, **SETTING | {"points": 1}, pool=torch.zeros(1, 3), prompts=9)
    assert both_zero.summary.dmmse_weight.isna().all()


@pytest.mark.parametrize(("a", "b"), [("a", "b"), ("c", "a"), ("b", "b")])
def test_compare_pairs_the_prompts(result, a, b):
    table = result.compare(a, b)
    assert list(table) == ["distribution", "difference", "se"]
    assert list(table.distribution) == ["pool", "gaussian"]
    for row in table.itertuples():
        first, second = (squares(name, row.distribution).mean((0, 2)) / 3 for name in (a, b))
        assert row.difference == pytest.approx((first - second).mean(), rel=1e-5)
        assert row.se == pytest.approx((first - second).std(ddof=1) / PROMPTS**0.5, rel=1e-5)


def test_compare_resolves_models_that_are_nearly_equal():
    models = {"a": lambda x, y: x.sum(2), "b": lambda x, y: x.sum(2).double() + 1e-9}
    [row] = evaluate(models, **SETTING, prompts=PROMPTS).compare("b", "a").itertuples()
    x, y = ridgelab.sample_prompts(**SETTING, prompts=PROMPTS)
    expected = (2e-9 * (x.sum(2) - y).double().mean(1) / 3).std() / PROMPTS**0.5
    assert row.se == pytest.approx(expected.item(), rel=1e-4, abs=0)


def test_compare_names_an_unknown_estimator(result):
    with pytest.raises(ValueError, match="'ridg'; did you mean ridge"):
        result.compare("a", "ridg")


def test_what_has_no_mean_is_infinite_and_has_no_standard_error():
    scored = evaluate({}, **SETTING, pool=POOL, baselines=["least_squares"], prompts=99)
    table = scored.compare("least_squares", "ridge")
    assert np.isposinf(table.difference).all()
    assert table.se.isna().all()
    by_k = scored.by_k
    for column in ("delta_ridge", "delta_dmmse"):
        assert list(np.isinf(by_k[column])) == list(np.isinf(by_k.mse))


def test_a_list_of_one_is_the_model_alone():
    alone, listed = (evaluate(m, **SETTING, prompts=99) for m in (blend(0.5), [blend(0.5)]))
    pd.testing.assert_frame_equal(alone.by_k, listed.by_k, check_exact=True)
    assert alone.summary.replicate_sd.isna().all()


def test_replicates_that_sample_draw_differently():
    summary = evaluate([lambda x, y: torch.randn_like(y)] * 2, **SETTING, prompts=99).summary
    assert summary.replicate_sd[0] > 0


def test_a_module_list_holds_replicates_unless_it_has_a_forward():
    class Sum(torch.nn.ModuleList):
        def forward(self, x, y):
            return x.sum(2)

    models = {"one": Sum([Sum(), Sum()]), "two": torch.nn.ModuleList([Sum(), Sum()])}
    assert list(evaluate(models, **SETTING, prompts=9).summary.replicates) == [1, 2, 1]


@pytest.mark.parametrize(
    ("replicates", "message"),
    [([], "m is an empty list"), ([blend(0), lambda x, y: y], "replicate 1 of m reads the label")],
)
def test_bad_replicates_are_named(replicates, message):
    with pytest.raises(ValueError, match=message):
        evaluate({"m": replicates}, **SETTING, prompts=9)
