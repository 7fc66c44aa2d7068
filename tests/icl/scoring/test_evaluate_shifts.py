"""`evaluate` with several models, distributions and baselines."""

from functools import partial

import numpy as np
import oracles
import pandas as pd
import pytest
import torch

import ridgelab
from ridgelab import baseline, distribution, ridge, sample_pool, sample_prompts
from ridgelab.icl.baselines.registry import BASELINES
from ridgelab.icl.distributions.registry import DISTRIBUTIONS

pytestmark = pytest.mark.filterwarnings("error:.*beats the Bayes predictor")

SETTING = {"dim": 4, "points": 7, "noise_variance": 0.25}
POOL = sample_pool(4, 8)
evaluate = partial(ridgelab.evaluate, **SETTING, device="cpu")


def zero(x, y):
    return 0 * x[..., 0]


def uniform(generator, prompts, points, dim):
    x = generator.uniform(-1, 1, (prompts, points, dim))
    return x, x.sum(2) * generator.standard_normal((prompts, 1))


def curve(result, estimator, source="gaussian", column="mse"):
    table = result.by_k
    return table[column][(table.estimator == estimator) & (table.distribution == source)].to_numpy()


def test_names_functions_and_arrays_against_a_direct_computation():
    arrays = uniform(np.random.default_rng(0), 1100, 7, 4)
    sources = {
        "skewed": "skewed",
        "one weight": distribution("sparse", "one weight", nonzeros=1),
        "uniform": uniform,
        "arrays": arrays,
    }
    result = evaluate(zero, distributions=list(sources.values()), prompts=1100, seed=2)
    assert list(result.summary.distribution.unique()) == list(sources)
    for name, source in sources.items():
        x, y = sample_prompts(**SETTING, prompts=1100, seed=2, distribution=source)
        for estimator, prediction in {"model": 0, "ridge": oracles.ridge(x, y, 0.25)}.items():
            expected = ((prediction - y.numpy()) ** 2).mean(0)
            np.testing.assert_allclose(curve(result, estimator, name), expected, rtol=1e-4)
    assert result.by_k.exact.isna().all()


@pytest.mark.parametrize(("asked", "used"), [(None, 30), (20, 20), (99, 30)])
def test_a_pair_of_arrays_is_scored_whole_unless_fewer_are_asked_for(asked, used):
    x, y = sample_prompts(**SETTING, prompts=30)
    result = evaluate(zero, distributions=(x, y), prompts=asked)
    assert set(result.by_k.prompts) == {used}
    expected = y[:used].double().square().mean(0)
    np.testing.assert_allclose(curve(result, "model", "arrays"), expected)


def test_models_scored_together_get_the_numbers_that_they_get_alone():
    models = {"zero": zero, "a": lambda x, y: torch.randn_like(y), "b": lambda x, y: x.sum(2)}
    options = {"distributions": ["gaussian", "orthant", uniform], "prompts": 1100}
    together = evaluate(models, **options, baselines=["averaging"]).by_k
    for name, model in models.items():
        alone = evaluate(model, **options, name=name).by_k
        tables = (t[t.estimator == name].reset_index(drop=True) for t in (together, alone))
        pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize("source", ["sparse", "orthant", "orthogonal_query", "repeated_query"])
def test_a_wrapped_baseline_gets_the_built_ins_numbers(source):
    known = {"noise_variance": 0.25, "pool": POOL, "distribution": source}
    names = [name for name in BASELINES if name != "least_squares"]  # whose mean may be infinite
    models = {f"my {name}": baseline(name, **known) for name in names}
    models["public ridge"] = lambda x, y: ridge(x, y, 0.25)
    result = evaluate(models, pool=POOL, distributions=source, baselines=names, prompts=200)
    for mine in models:
        theirs = curve(result, mine.split()[1], source)
        assert len(theirs) == 7
        np.testing.assert_allclose(curve(result, mine, source), theirs, rtol=1e-4, err_msg=mine)


def test_the_query_is_not_the_example():
    """With no noise, a repeated query is known exactly, and an orthogonal one not at all."""
    sources = ["repeated_query", "orthogonal_query"]
    result = evaluate(zero, noise_variance=0, distributions=sources, prompts=200)
    assert curve(result, "ridge", "repeated_query")[1:].max() < 1e-9
    blind = [curve(result, name, "orthogonal_query")[:4] for name in ("ridge", "model")]
    np.testing.assert_allclose(*blind, rtol=1e-4)


@pytest.mark.parametrize("variance", [0, 0.25])
def test_bayes_is_left_out_with_a_warning_where_it_is_unknown(variance):
    names = [*BASELINES]
    options = {"noise_variance": variance, "pool": POOL, "baselines": names}
    with pytest.warns(UserWarning, match="bayes is left out") as found:
        result = evaluate(zero, **options, distributions=[*DISTRIBUTIONS, uniform], prompts=50)
    unknown = ["laplace", "relu", "tree", "uniform"]
    expected = [f"bayes is left out on {name}" for name in unknown]
    assert [str(warning.message).split(":")[0] for warning in found] == expected
    for name, rows in result.summary.groupby("distribution"):
        assert set(rows.estimator) == {"model", *names} - {"bayes" if name in unknown else ""}
    assert result.by_k.mse.notna().all()


def test_smoothed_dmmse_on_a_noiseless_subspace():
    options = {"noise_variance": 0, "pool": POOL, "baselines": "smoothed_dmmse", "prompts": 50}
    errors = curve(evaluate({}, **options, distributions="subspace"), "smoothed_dmmse", "subspace")
    assert errors[1] > 0.1
    assert errors[2:].max() < 1e-6  # two examples span the subspace


def test_bayes_is_left_out_with_a_warning_where_it_is_too_large():
    with pytest.warns(UserWarning, match="bayes is left out on sign.*components"):
        result = evaluate(zero, dim=17, distributions="sign", baselines="bayes", prompts=9)
    assert set(result.summary.estimator) == {"model", "ridge"}


def test_least_squares_has_no_mean_near_the_dimension():
    result = evaluate({}, points=12, baselines=["least_squares"], prompts=50)
    assert list(np.isinf(curve(result, "least_squares")).nonzero()[0]) == [3, 4, 5]
    assert np.isfinite(curve(result, "ridge")).all()


def test_only_the_plain_gaussian_has_an_exact_curve():
    for source, known in [("gaussian", True), (distribution("gaussian", input_scale=2), False)]:
        result = evaluate({}, distributions=[source], prompts=9)
        assert list(np.isfinite(curve(result, "ridge", column="exact"))) == [known] * 7


def test_a_name_is_any_text():
    names = ["3-NN", "Least Squares", "σ²/2 $_{x}", "NA", "../a", "bayes"]
    source = distribution("skewed", "My shift #1")
    result = evaluate(dict.fromkeys(names, zero), distributions=[source], prompts=9)
    assert list(result.summary.estimator) == [*names, "ridge"]
    assert set(result.summary.distribution) == {"My shift #1"}
    assert evaluate(predictor=zero, name="3-NN", prompts=9).summary.estimator[0] == "3-NN"


@pytest.mark.parametrize("prompts", [None, 2])
def test_a_size_that_would_fill_the_memory_is_refused_at_once(prompts):
    with pytest.raises(ValueError, match=r"dim × points is 8,192,000, past the limit"):
        evaluate(zero, dim=2000, points=4096, prompts=prompts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baselines": ["laso"]}, "did you mean lasso"),
        ({"baselines": [["lasso"]]}, "unknown estimator"),
        ({"baselines": {"lasso": {"alpha": 1}}}, "list of names"),
        ({"baselines": ["dmmse"]}, "needs a pool"),
        ({"baselines": ["lasso"], "name": "lasso"}, "is a baseline's"),
        ({"distributions": []}, "one or more"),
        ({"distributions": ["pool"]}, "pass `pool`"),
        ({"distributions": ["sparse", "sparse"]}, "listed twice"),
        ({"distributions": [sample_prompts(3, 7, 0, 5)]}, "dim = 3"),
        ({"distributions": [sample_prompts(4, 7, 0, 1)]}, "at least 2"),
        ({"name": " "}, "blank"),
        ({"predictor": zero}, "one predictor"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(zero, **options)


def test_natural_mistakes_are_told_their_fix():
    setting = {"dim": 2, "points": 3, "noise_variance": 0}
    with pytest.raises(ValueError, match="among the predictors"):
        ridgelab.evaluate({}, **setting, baselines=[ridgelab.baseline("lasso")])
    with pytest.raises(ValueError, match=r"distribution\(\(x, y\)\)"):
        ridgelab.distribution(*ridgelab.sample_prompts(**setting, prompts=4))
    with pytest.raises(ValueError, match="input_scale must be a finite number above 0"):
        ridgelab.distribution("gaussian", input_scale=-1)
