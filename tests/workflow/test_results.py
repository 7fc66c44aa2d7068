"""What a run leaves behind."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import ridgelab

ROOT = Path(__file__).parents[2]


def test_tables_have_the_promised_columns(finished):
    condition = ["dim", "points", "noise_variance", "M", "distribution", "estimator"]
    by_k, by_m = finished.table("icl/mse_vs_k"), finished.table("icl/mse_vs_m")
    assert list(by_k)[:10] == [*condition, "K", "mse", "se", "prompts"]
    measures = ["mse_per_dim", "se", "pool_sd", "delta_ridge", "delta_dmmse", "prompts"]
    assert list(by_m)[:12] == condition + measures
    assert (len(by_k), len(by_m), set(by_m.prompts)) == (48, 8, {3000})
    claims = finished.table("claims")
    assert " ".join(claims) == "study id kind claim expected measured tolerance holds relation"
    assert claims.holds.all()


def test_the_library_gives_the_workflows_pools_and_numbers(finished):
    [stored] = finished.folder.glob("results/icl/pools/*/D3_M64.npy")
    means, variances = [], []
    for index, tasks in enumerate(np.load(stored)):
        pool = ridgelab.sample_pool(3, 64, index=index)
        assert torch.equal(pool, torch.from_numpy(tasks))
        x, y = ridgelab.sample_prompts(3, 6, 0.25, 1500, pool=pool, index=index)
        losses = (ridgelab.dmmse(x, y, pool, 0.25) - y).double().square().mean(1).numpy() / 3
        means.append(losses.mean())
        variances.append(losses.var(ddof=1) / 1500)
    row = finished.table("icl/mse_vs_m").set_index(["M", "distribution", "estimator"])
    expected = [np.mean(means), np.sqrt(np.sum(variances)) / 2, np.std(means, ddof=1)]
    np.testing.assert_allclose(
        row.loc[(64, "pool", "dmmse"), ["mse_per_dim", "se", "pool_sd"]], expected, rtol=1e-5
    )


def test_pdfs_have_no_type_3_font_and_no_date(finished):
    for name in ("figures/mse_vs_k.pdf", "figures/mse_vs_m.pdf", "results/paper.pdf"):
        content = (finished / name).read_bytes()
        assert b"/FontFile" in content
        assert not re.search(rb"/Type3|CreationDate|ModDate", content)


def test_provenance(finished):
    record = json.loads((finished / "results/icl/provenance.json").read_text())
    assert record["config"]["icl"]["pool_sizes"] == [2, 64]
    assert record["versions"]["numpy"] == np.__version__
    assert record["device"] == "cpu"  # also beside a card, since the conditions are small
    if (ROOT / ".git").exists():
        assert re.fullmatch("[0-9a-f]{40}(-dirty)?", record["commit"])


def test_report_has_captions_and_tables(project):
    project.run("--report", "report.html")
    page = (project / "report.html").read_text()
    for text in ("mse_vs_m.csv", "mse_vs_k.png", "numbers.tex", "between independent pools"):
        assert text in page
    assert "or for an estimator with replicates" not in page
    rules = page[page.index("var rules =") :]
    for function in ("draw_pools", "condition:evaluate_condition", "figures:mse_vs_k", ":typeset"):
        assert function in rules
    assert "params.function" not in page
    output = project.run("--report", "old.html", "--config", "seed=1", fails=True)
    assert "is stale: run snakemake before --report" in output


@pytest.mark.parametrize("option", ["--rulegraph", "--summary"])
def test_snakemakes_own_tools_work(finished, option):
    assert "evaluate_estimators" in finished.run(option)


def test_noiseless_and_other_settings_with_every_baseline(new_project, tiny):
    settings = [{"dim": 20, "points": 41, "noise_variance": 0}, {"dim": 4, "points": 12}]
    stepper = {"name": "gd_3", "function": "gradient_descent", "options": {"steps": 3}}
    estimators = ["ridge", "dmmse", "least_squares", stepper, "smoothed_dmmse"]
    project = new_project(tiny(settings=settings, pool_sizes=[16], pools=1, estimators=estimators))
    project.run()
    claims, by_k = project.table("icl/claims"), project.table("icl/mse_vs_k")
    assert claims.holds.all()
    latex = (project / "results/numbers.tex").read_text()
    assert r"FiveLeastSquaresMsePerDimOnPoolAtLargestPool}{\ensuremath{\infty}}" in latex
    assert len(claims) == 12  # with one M, nothing can be said of Δ against M
    rows = (
        by_k.query("distribution == 'gaussian'").set_index(["dim", "estimator", "K"]).sort_index()
    )
    noiseless = rows.loc[20, "ridge"]
    assert (
        abs(noiseless.mse - np.maximum(21 - noiseless.index, 0)) < 4 * noiseless.se + 1e-6
    ).all()
    pd.testing.assert_series_equal(rows.loc[20, "least_squares"].mse, noiseless.mse)

    peak = rows.loc[4, "least_squares"]
    assert list(peak.index[np.isinf(peak.mse)]) == [4, 5, 6]
    assert list(peak.index[peak.se.isna()]) == [2, 3, 4, 5, 6, 7, 8]
    assert abs(peak.mse[12] - 0.25 * (1 + 4 / (11 - 4 - 1))) < 4 * peak.se[12]
    assert np.isfinite(peak["median"]).all()
    average = project.table("icl/mse_vs_m").query("dim == 4 and estimator == 'least_squares'")
    assert np.isinf(average[["mse_per_dim", "delta_ridge", "delta_dmmse"]]).all(axis=None)
    assert average[["se", "pool_sd"]].isna().all(axis=None)


def test_a_failed_claim_is_reported_at_the_end(project):
    source = project.source("ridgelab/icl/risk.py")
    source.write_text(source.read_text().replace("return noise_variance + unseen", "return unseen"))
    output = project.run("summarise_icl")
    assert project.jobs_in(output) == {"summarise_icl": 1}
    assert "CLAIM FAILED, ridge_exact_risk" in output
