"""A folder that `ridgelab init` made at a release, and what its user stored, go on working."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ridgelab
from ridgelab import files
from ridgelab.icl.models.transformer import Transformer

FIRST, SECOND = (Path(__file__).parent / name for name in ("be85d90", "b5c9b5a"))
CHECKPOINT = "D2_K4_noise0.25_M2.pt"


def assert_agrees(table, stored_file, rtol):
    stored = files.read(stored_file)
    pd.testing.assert_frame_equal(table[stored.columns], stored, rtol=rtol, check_dtype=False)


def copy_of(release, new_project):
    project = new_project({})
    shutil.copytree(release, project.folder, dirs_exist_ok=True)
    return project


def latex_commands(file):
    return dict(re.findall(r"^\\newcommand\{\\(\w+)\}\{(.*)\}$", file.read_text(), re.M))


@pytest.mark.parametrize("backend", [None, pytest.param("triton", marks=pytest.mark.interpreter)])
def test_the_first_folder_runs_unchanged_and_gives_its_numbers(new_project, backend):
    project, stored = copy_of(FIRST, new_project), FIRST / "stored"
    forced = ["--config", f"backend={backend}"] if backend else []
    project.run("summarise_icl", "summarise_transformer", "--configfile", "small.yaml", *forced)
    for name in ("mse_vs_k", "mse_vs_m"):
        assert_agrees(project.table(f"icl/{name}"), stored / f"{name}.csv", 1e-4)
    assert_agrees(project.table("transformer/mse_vs_m"), stored / "transformer_mse_vs_m.csv", 1e-3)
    [pools] = project.folder.glob("results/icl/pools/*/D3_M40.npy")
    np.testing.assert_array_equal(np.load(pools), files.read(stored / pools.name))


def test_the_second_folder_runs_unchanged_and_gives_its_numbers(new_project):
    project, stored = copy_of(SECOND, new_project), SECOND / "stored"
    project.run("all", "transformer", "first_rows", "--configfile", "small.yaml")
    for name in ("mse_vs_k", "mse_vs_m"):
        assert_agrees(project.table(f"icl/{name}"), stored / f"{name}.csv", 1e-4)
    assert_agrees(project.table("shifts/mse_vs_k"), stored / "shifts_mse_vs_k.csv", 1e-4)
    assert_agrees(project.table("transformer/mse_vs_m"), stored / "transformer_mse_vs_m.csv", 1e-3)
    assert len(project.table("first_rows")) == 5  # the user's own rule, with its custom setting

    then, now = (latex_commands(folder / "numbers.tex") for folder in (stored, project / "results"))
    assert "rlOurScore" in then  # from the user's own section
    assert {name: now.get(name) for name in then} == then


@pytest.mark.parametrize(("release", "seed"), [(FIRST, 5), (SECOND, 7)], ids=["first", "second"])
def test_a_stored_checkpoint_gives_its_stored_scores(release, seed):
    path = release / "stored" / CHECKPOINT
    checkpoint = files.read(path)
    by_hand = Transformer(**checkpoint["shape"])
    by_hand.load_state_dict(checkpoint["weights"][20])
    setting = {"dim": 2, "points": 4, "noise_variance": 0.25, "prompts": 256, "seed": seed}
    pool = ridgelab.sample_pool(2, 2, seed=seed)
    stored = files.read(release / "stored/transformer_mse_vs_m.csv")
    stored = stored.drop(columns="batch_size", errors="ignore")  # only the workflow knows it
    for model in (by_hand, ridgelab.load_transformer(path)):
        summary = ridgelab.evaluate(model, **setting, pool=pool, name="transformer").summary
        pd.testing.assert_frame_equal(summary[stored.columns], stored, rtol=1e-4, check_dtype=False)


@pytest.mark.parametrize("release", [FIRST, SECOND], ids=["first", "second"])
def test_the_workflow_scores_a_stored_checkpoint_without_training(new_project, release):
    project = copy_of(release, new_project)
    (project / "kept.yaml").write_text("transformer: {stored: stored}")
    output = project.run("summarise_transformer", "--configfile", "small.yaml", "kept.yaml")
    assert "train_transformer" not in output
    has_no_record = "is taken to have noise_variance = 0.25, M = 2, seed = " in output
    assert has_no_record == (release == FIRST)
    table = project.table("transformer/mse_vs_m")
    assert_agrees(table, release / "stored/transformer_mse_vs_m.csv", 1e-4)


def test_a_saved_fit_opens_and_predicts():
    fit = ridgelab.load_fit(SECOND / "stored/dates_fit.json")
    assert fit.origins == {"date": "2021-03-01"}
    np.testing.assert_allclose(fit.predict([0, 4, 100]), [10, 12, 60], rtol=1e-14)
