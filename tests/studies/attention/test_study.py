"""The study of linear attention: its theory, its claims, its config, and real runs."""

import math
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
import yaml

import ridgelab
from ridgelab.config import load
from ridgelab.plots.theme import render
from ridgelab.studies.attention import descent, exact, grid, summary
from ridgelab.studies.attention.figures import overview
from ridgelab.studies.attention.summary import large_dim_risk
from ridgelab.studies.calls import Setup

SETTING = {"dim": 3, "points": 6, "noise_variance": 0.25}
TINY = {
    "setting": SETTING,
    "pool_sizes": [64, 1, 4],
    "sampled": {"every": 2, "prompts": 16_384},
    "gap": {"dims": [40, 10], "tasks_per_dim": [0.5, 1, 2]},
    "descent": {"dim": 4, "prompts_per_dim_squared": [0.5, 1, 4], "repeats": 3},
}
NOISELESS = {"tasks_per_dim": 0.001, "examples_per_dim": 0.001, "noise_per_dim": 0}
SMALLEST = {
    "setting": {"dim": 1, "points": 1, "noise_variance": 0},
    "pool_sizes": [1],
    "sampled": {"prompts": 2},
    "gap": {**NOISELESS, "dims": [1], "tasks_per_dim": [1], "pools": 2},
    "descent": {**NOISELESS, "dim": 1, "prompts_per_dim_squared": [1], "repeats": 2},
}


def experiments(section):
    calls = grid.summary(Setup(load({"attention": section}, []), "cpu")).arguments
    tables = {}
    for name, call in calls.items():
        module, function = call.function.split(":")
        tables[name] = getattr(import_module(f"ridgelab.{module}"), function)(**call.arguments)
    return tables


def outcomes(tables, **changes):
    return summary.summarise(**tables | changes)["claims"].set_index("id").holds.to_dict()


@pytest.fixture(scope="module")
def tables():
    return experiments(TINY)


def test_a_run(new_project):
    project = new_project({"studies": ["attention"], "seed": 3, "attention": TINY})
    assert "attention: 4 of 4 claims hold" in project.run()
    risk = project.table("attention/risk").set_index(["M", "distribution"]).mse_per_dim
    assert len(risk) == 6
    for (size, name), found in risk.items():
        pool = ridgelab.sample_pool(3, size, seed=3)
        expected = ridgelab.linear_attention_risk(**SETTING, pool=pool)[name].mean() / 3
        assert found == pytest.approx(expected, rel=1e-12)
    assert (project / "results/paper.pdf").exists()
    assert project.pending() == {}


def test_the_other_studies_score_the_estimator(new_project):
    scored = {"prompts": 4096, "estimators": ["ridge", "linear_attention"]}
    icl = {**scored, "settings": [SETTING], "pool_sizes": [2], "pools": 1}
    shifts = {**scored, "setting": SETTING, "distributions": ["gaussian", "orthant"]}
    project = new_project({"studies": ["icl", "shifts"], "icl": icl, "shifts": shifts})
    project.run("summarise_icl", "summarise_shifts")
    for study, pool in {"icl": ridgelab.sample_pool(3, 2), "shifts": None}.items():
        table = project.table(f"{study}/mse_vs_k")
        rows = table[(table.estimator == "linear_attention") & (table.distribution == "gaussian")]
        expected = ridgelab.linear_attention_risk(**SETTING, pool=pool)["gaussian"]
        assert (abs(rows.mse - expected) < 4.5 * rows.se).all()


def test_a_run_with_one_of_everything_and_no_noise(new_project):
    project = new_project({"studies": ["attention"], "attention": SMALLEST})
    assert "Warning" not in project.run()
    assert project.table("attention/claims").empty
    assert (project / "results/paper.pdf").exists()


def test_ridge_is_left_out_where_its_risk_is_unknown(tables):
    found = summary.summarise(**tables)
    found["risk"] = exact.against_pool_size(201, 2, 1, [2], 0)
    assert found["risk"].ridge.isna().all()
    drawn = {name: found[name] for name in ("risk", "gap", "descent", "theory")}
    assert render(overview, {}, 3.4, 8, **drawn)[".pdf"]


def test_the_claims_hold_and_can_fail(tables):
    assert list(outcomes(tables).values()) == [True] * 4
    wrong = tables["exact"].assign(mse_per_dim=1.1 * tables["exact"].mse_per_dim)
    assert list(outcomes(tables, exact=wrong).values()) == [False, False, True, True]
    rising = tables["gap"].assign(gap=tables["gap"].gap + 0.01 * tables["gap"].dim)
    assert list(outcomes(tables, gap=rising).values()) == [True, True, False, False]
    offset = tables["gap"].assign(gap=tables["gap"].gap + 0.4)
    assert not outcomes(tables, gap=offset)["distance_to_theory_keeps_falling"]


def test_claims_that_the_grid_cannot_decide_are_left_out(tables):
    few = {"sampled": tables["sampled"].assign(prompts=100), "gap": tables["gap"].query("pool < 2")}
    assert outcomes(tables, **few) == {}


@pytest.mark.parametrize("variance", [0, 2])
def test_ridges_exact_risk_against_sampled_spectra(variance):
    rows = exact.against_pool_size(3, 5, variance, [2], 0).set_index("distribution")
    pool = ridgelab.sample_pool(3, 2).double().numpy()
    x, errors = np.random.default_rng(0).standard_normal((20_000, 4, 3)), []
    for n in range(5):
        gram = x[:, :n].mT @ x[:, :n]
        inverse = np.linalg.pinv(gram + variance * np.eye(3), hermitian=True, rtol=1e-12)
        bias = ((inverse @ gram - np.eye(3)) @ pool.T) ** 2
        errors.append(
            bias.sum(1).mean(1) + variance * (1 + (inverse * (inverse @ gram)).sum((1, 2)))
        )
    losses = np.mean(errors, 0) / 3
    assert abs(rows.ridge["pool"] - losses.mean()) < 4 * losses.std() / math.sqrt(len(losses))


@pytest.mark.parametrize(
    ("tau", "kappa", "gaussian", "pool"),
    [(0.5, 2, 0.680571, 0.543069), (4, 0.5, 0.669564, 0.074933), (4, 2, 0.171429, 0.127872)],
)
def test_the_theorys_reference_values(tau, kappa, gaussian, pool):
    expected = {"gaussian": gaussian, "pool": pool}
    assert large_dim_risk(10, kappa, 0.01, tau) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kappa", [0.3, 1, 3])
def test_the_theorys_gap_has_a_corner(kappa):
    risk = large_dim_risk(1e8, kappa, 0.01, math.inf)
    assert risk["gaussian"] - risk["pool"] == pytest.approx(max(1 - kappa, 0), abs=1e-3)


@pytest.mark.parametrize(("size", "variance"), [(3, 0.5), (1, 0)])
def test_a_fit_to_many_prompts_has_the_exact_risk(size, variance):
    pool = np.array([[1.0, 2], [1, 0], [-1, 1]])[:size]
    gamma = descent.fit(*descent.draw(np.random.default_rng(0), pool, 10**6, 3, variance))
    expected = ridgelab.linear_attention_risk(2, 4, variance, pool)
    assert descent.risk(gamma, pool, 3, variance) == pytest.approx(expected["pool"][3], rel=1e-3)
    assert descent.risk(gamma, None, 3, variance) == pytest.approx(
        expected["gaussian"][3], rel=0.03
    )


@pytest.mark.parametrize("count", [5, 12, 30])
def test_the_fit_is_of_least_norm(count):
    pool = ridgelab.sample_pool(3, 4).double().numpy()
    queries, features, labels = descent.draw(np.random.default_rng(0), pool, count, 5, 0.1)
    design = np.stack([np.kron(*pair) for pair in zip(queries, features, strict=True)])
    found = descent.fit(queries, features, labels).ravel()
    np.testing.assert_allclose(found, np.linalg.pinv(design) @ labels, rtol=1e-4)


def test_only_the_sampled_risk_needs_torch():
    modules = ", ".join(f"ridgelab.studies.attention.{m}" for m in ("exact", "descent", "summary"))
    code = f"import sys, {modules}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gap: {dim: [4]}", "did you mean dims?"),
        ("gap: {dims: [4, 4]}", "4 is listed twice"),
        ("gap: {pools: 1}", "greater than or equal to 2"),
        ("descent: {dim: 64, prompts_per_dim_squared: [100]}", "past the limit"),
        ("{setting: {dim: 1024}, pool_sizes: [4194304]}", "past the limit"),
    ],
)
def test_a_fault_in_the_config_is_named(text, message):
    with pytest.raises(ValueError, match=r"\Aconfig\.attention[^\n]*\Z") as caught:
        load({"attention": yaml.safe_load(text)}, [])
    assert message in str(caught.value)
