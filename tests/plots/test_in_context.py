"""What `plot_mse_vs_k` and `plot_mse_vs_m` draw, and what they refuse."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn import SIZES, assert_curve, assert_in_view, by_k, lines, looks, placed_axes, summary

import ridgelab
from ridgelab import plot_mse_vs_k, plot_mse_vs_m

STORED = Path(__file__).parents[1] / "released/be85d90/stored"
BY_K, SUMMARY = by_k(), summary()
GUIDES = {"noise floor $σ^2$", "$K - 1 = D$"}


@pytest.fixture
def ax():
    return placed_axes()


def of(table, estimator, distribution="gaussian", **values):
    chosen = {"estimator": estimator, "distribution": distribution, **values}
    return table[(table[list(chosen)] == pd.Series(chosen)).all(axis=1)]


def test_against_k_the_band_is_of_the_replicates_or_else_of_sampling(ax):
    plot_mse_vs_k(BY_K.sample(frac=1, random_state=0), ax)
    model, dmmse = of(BY_K, "a", M=64), of(BY_K, "dmmse", M=8)
    assert_curve(ax, "a, $M = 64$", model.K, model.mse, model.replicate_sd)
    assert_curve(ax, "dMMSE, $M = 8$", dmmse.K, dmmse.mse, 1.96 * dmmse.se)


@pytest.mark.parametrize("column", ["mse_per_dim", "delta_dmmse", "dmmse_weight"])
def test_against_m_the_band_is_of_the_replicates_or_else_of_the_pools(ax, column):
    plot_mse_vs_m(SUMMARY, ax, column=column)
    prefix = "" if column == "mse_per_dim" else f"{column}_"
    for name, spread in (("a", "replicate_sd"), ("ridge", "pool_sd")):
        rows = of(SUMMARY, name)
        assert_curve(ax, name, rows.M, rows[column], rows[prefix + spread])
    assert_in_view(ax)


@pytest.mark.parametrize("pool", [None, ridgelab.sample_pool(2, 4)])
def test_one_evaluation_of_replicates_shows_their_spread(ax, pool):
    models = [lambda x, y, share=share: share * ridgelab.ridge(x, y, 1) for share in (0, 0.5, 1)]
    result = ridgelab.evaluate(
        {"a": models}, dim=2, points=4, noise_variance=1, pool=pool, prompts=64
    )
    row = of(result.summary, "a").iloc[0]
    plot_mse_vs_m(result, ax)
    if pool is None:
        (band,) = ax.patches
        ends = [band.get_y(), band.get_y() + band.get_height()]
    else:
        (bar,) = [each for each in ax.collections if hasattr(each, "get_segments")]
        ends = bar.get_segments()[0][:, 1]
    np.testing.assert_allclose(ends, row.mse_per_dim + np.array([-1, 1]) * row.replicate_sd)
    assert ax.get_ylim()[1] > ends[1]
    rows, other = of(result.by_k, "a"), placed_axes()
    assert_curve(plot_mse_vs_k(result, other), "a", rows.K, rows.mse, rows.replicate_sd)


def test_delta_against_k(ax):
    plot_mse_vs_k(BY_K, ax, column="delta_ridge", pool_sizes=[8])
    assert set(lines(ax)) == {"dMMSE, $M = 8$", "a, $M = 8$", "$K - 1 = D$"}
    assert_curve(ax, "a, $M = 8$", range(1, 7), of(BY_K, "a", M=8).delta_ridge)
    assert not any(band.get_paths() for band in ax.collections)
    ax = plot_mse_vs_k(BY_K, placed_axes(), column="delta_dmmse")
    for size in SIZES:
        rows = of(BY_K, "ridge", M=size)
        assert_curve(ax, f"ridge, $M = {size}$", rows.K, rows.delta_dmmse)


@pytest.mark.parametrize("ks", [2, np.int64(2), 2.0, [6, 2], np.array([2, 6]), range(1, 7)])
def test_against_m_at_some_k_is_divided_by_d(ax, ks):
    plot_mse_vs_m(BY_K, ax, K=ks, distribution="pool")
    for k in map(int, np.ravel(ks)):
        ridge, model = (of(BY_K, name, "pool", K=k) for name in ("ridge", "a"))
        assert_curve(ax, f"ridge, $K = {k}$", SIZES, ridge.mse / 4, ridge.pool_sd / 4)
        assert_curve(ax, f"a, $K = {k}$", SIZES, model.mse / 4, model.replicate_sd / 4)
    assert len(set(map(looks, ax.lines))) == len(ax.lines) == 3 * np.size(ks)


def test_two_calls_are_told_apart_and_both_stay_in_view(ax):
    plot_mse_vs_m(BY_K, ax, K=1, column="delta_ridge")
    plot_mse_vs_m(BY_K[BY_K.M < 64], ax, K=6, column="delta_ridge")
    assert_curve(ax, "a, $K = 1$", SIZES, of(BY_K, "a", K=1).delta_ridge / 4)
    assert len(set(map(looks, ax.lines))) == len(ax.get_legend().get_texts()) == 4
    assert_in_view(ax)


@pytest.mark.parametrize("distribution", ["pool", "gaussian"])
def test_without_dmmse_what_depends_on_m_has_a_curve_for_each_size(ax, distribution):
    table = by_k(["ridge", "a"])
    plot_mse_vs_k(table, ax, distribution=distribution, pool_sizes=[8, 2])
    names = ["ridge", "a"] if distribution == "pool" else ["a"]
    for name in names:
        for size in (2, 8):
            rows = of(table, name, distribution, M=size)
            assert_curve(ax, f"{name}, $M = {size}$", rows.K, rows.mse)
    assert len(set(map(looks, ax.lines))) == len(ax.lines) == len(GUIDES) + 2 + len(names)


def transformers(table):
    """With a model at two batch sizes, each also trained on `gaussian`."""
    table = table.replace({"estimator": {"a": "transformer"}})
    unlimited = table.query("M == 2 and distribution == 'gaussian' and estimator != 'dmmse'")
    table = pd.concat([table, unlimited.assign(M=np.inf)])
    model, measure = table.estimator == "transformer", "mse" if "K" in table else "mse_per_dim"
    doubled = table[model].assign(batch_size=256, **{measure: 2 * table[model][measure]})
    return pd.concat([table[~model], table[model].assign(batch_size=64), doubled])


def test_batch_sizes_are_curves_and_training_on_gaussian_is_a_level(ax):
    table = transformers(SUMMARY)
    plot_mse_vs_m(table, ax)
    assert len(set(map(looks, ax.lines))) == len(ax.lines) == 6
    for batch in (64, 256):
        *curve, level = of(table, "transformer", batch_size=batch).mse_per_dim
        assert_curve(ax, f"transformer, batch {batch}", SIZES, curve)
        assert_curve(ax, rf"transformer, batch {batch}, $M = \infty$", [0.02, 0.98], [level, level])
    assert ax.get_xlim()[1] < 128
    one_batch = plot_mse_vs_m(table[table.batch_size != 64], placed_axes())
    assert "transformer" in lines(one_batch)


def test_an_infinite_m_is_not_one_of_dmmses_sizes(ax):
    plot_mse_vs_k(transformers(BY_K), ax)
    models = {f"transformer, batch {b}, $M = {m}$" for b in (64, 256) for m in (64, r"\infty")}
    assert set(lines(ax)) == {"ridge", *(f"dMMSE, $M = {m}$" for m in SIZES), *models, *GUIDES}
    assert len(lines(ax)["ridge"].get_xdata()) == 6


def test_the_tables_of_the_release_still_draw():
    old = pd.read_csv(STORED / "mse_vs_k.csv").query("dim == 3 and noise_variance == 0.5")
    rows = of(old, "dmmse", K=2)
    ax = plot_mse_vs_m(old, placed_axes(), K=2)
    assert_curve(ax, "dMMSE, $K = 2$", rows.M, rows.mse / 3)
    assert "ridge, exact" in lines(plot_mse_vs_k(old, placed_axes(), pool_sizes=[2]))
    for name in ("mse_vs_m.csv", "transformer_mse_vs_m.csv"):
        table = pd.read_csv(STORED / name)
        table = table.merge(table[["dim", "points", "noise_variance"]][:1])
        assert "dMMSE" in lines(plot_mse_vs_m(table, placed_axes(), column="delta_ridge"))


RIDGE = by_k(["ridge"])
NO_POOL = by_k(["ridge", "a"]).query("M == 2").assign(M=np.nan, delta_dmmse=np.nan)


@pytest.mark.parametrize(
    ("plot", "table", "options", "cause"),
    [
        (plot_mse_vs_k, RIDGE, {"pool_sizes": [2, 8]}, "ridge does not depend on M on gaussian"),
        (plot_mse_vs_k, NO_POOL, {"pool_sizes": [2]}, "without a pool"),
        (plot_mse_vs_k, BY_K, {"pool_sizes": [3]}, r"pool_sizes must be some of \[2, 8, 64\]"),
        (plot_mse_vs_k, BY_K, {"pool_sizes": []}, "pool_sizes must be some of"),
        (plot_mse_vs_k, BY_K.query("M < 64 or estimator == 'a'"), {"pool_sizes": 64}, r"\[2, 8\]"),
        (plot_mse_vs_k, BY_K, {"column": "mse_per_dim"}, "column must be one of"),
        (plot_mse_vs_k, NO_POOL, {"column": "delta_dmmse"}, "needs a pool"),
        (plot_mse_vs_k, RIDGE, {"column": "delta_ridge"}, "no other estimator"),
        (plot_mse_vs_k, BY_K.drop(columns="delta_ridge"), {"column": "delta_ridge"}, "no column"),
        (plot_mse_vs_k, BY_K, {"distribution": "sparse"}, "no rows for the distribution"),
        (plot_mse_vs_k, BY_K[:0], {}, "no rows"),
        (plot_mse_vs_k, [], {}, "empty list"),
        (plot_mse_vs_m, BY_K, {"K": 7}, "K must be some of 1 … 6"),
        (plot_mse_vs_m, BY_K, {"K": []}, "K must be some of"),
        *[(plot_mse_vs_m, BY_K, {"K": k}, "K must be a whole") for k in (0, 2.5, True, "2")],
        (plot_mse_vs_m, BY_K, {"K": 2, "column": "dmmse_weight"}, "takes no K"),
        (plot_mse_vs_m, NO_POOL, {"K": 2, "column": "delta_dmmse"}, "needs a pool"),
        (plot_mse_vs_m, SUMMARY, {"K": 2}, "a summary has no K"),
        (plot_mse_vs_m, BY_K, {}, "come with K"),
        (plot_mse_vs_m, summary(settings=[(4, 6, 0), (4, 6, 1)]), {}, "one setting"),
    ],
)
def test_what_cannot_be_honoured_raises_before_anything_is_drawn(ax, plot, table, options, cause):
    with pytest.raises(ValueError, match=cause):
        plot(table, ax, **options)
    assert not ax.has_data()
