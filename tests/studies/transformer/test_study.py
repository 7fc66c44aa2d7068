"""The workflow with replicates, two batch sizes and M = ∞, against the library's own calls."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import ridgelab

SETTING = {"dim": 2, "points": 4, "noise_variance": 0.25}
STUDY = {
    "setting": SETTING,
    "pool_sizes": ["gaussian", 2],
    "replicates": 2,
    "model": {"layers": 1, "width": 8, "initialisation": "gpt2", "io_bias": False, "gelu": "tanh"},
    "training": {"steps": 25, "batch_size": [16, 8], "snapshots": 2, "snapshot_spacing": "log"},
    "prompts": 128,
    "snapshot_prompts": 64,
    "path_prompts": 16,
    "path_positions": 2,
}
POOL = ridgelab.sample_pool(2, 2)


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project({"studies": ["transformer"], "transformer": STUDY})
    project.run()
    (project / "kept").mkdir()
    for path in project.folder.glob("results/transformer/checkpoints/*/*.pt"):
        shutil.copy(path, project / "kept")
    return project


def replicates(project, name, step=None):
    paths = [project / f"kept/D2_K4_noise0.25_{name}{end}.pt" for end in ("", "_replicate1")]
    return [ridgelab.load_transformer(path, step) for path in paths]


def test_each_group_is_scored_as_evaluate_scores_it(project):
    table = project.table("transformer/mse_vs_m")
    assert not table.duplicated(["M", "distribution", "estimator", "batch_size"]).any()
    groups = {"M2": (2, 16, POOL), "M2_batch8": (2, 8, POOL), "Minf_batch8": (np.inf, 8, None)}
    for name, (size, batch_size, pool) in groups.items():
        models = {"transformer": replicates(project, name)}
        direct = ridgelab.evaluate(models, **SETTING, pool=pool, prompts=128).summary
        direct = direct.assign(M=size).sort_values(["distribution", "estimator"])
        rows = table[(size == table.M) & (table.batch_size.fillna(batch_size) == batch_size)]
        rows = rows[direct.columns].sort_values(["distribution", "estimator"])
        pd.testing.assert_frame_equal(
            rows.set_axis(direct.index), direct, check_dtype=False, rtol=1e-4
        )
    assert (table.query("estimator == 'transformer'").replicate_sd > 0).all()


def test_delta_blend_is_the_least_squares_residual_between_the_baselines(project):
    training = project.table("transformer/training")
    assert set(training.step) == {5, 25}
    chosen = "M == 2 and batch_size == 16 and step == 5 and distribution == 'gaussian'"
    [row] = training.query(chosen).itertuples()
    x, y = ridgelab.sample_prompts(**SETTING, prompts=64)
    ridge, dmmse = ridgelab.ridge(x, y, 0.25), ridgelab.dmmse(x, y, POOL, 0.25)
    beyond = [(model(x, y).detach() - ridge).ravel() for model in replicates(project, "M2", 5)]
    direction = np.tile((dmmse - ridge).ravel(), 2)[:, None]
    [weight], [residual], *_ = np.linalg.lstsq(direction, np.concatenate(beyond))
    assert row.dmmse_weight == pytest.approx(weight, rel=1e-4)
    assert row.delta_blend == pytest.approx(residual / len(direction) / 2, rel=1e-4)


def test_stored_checkpoints_are_scored_without_training(project, new_project):
    stored = STUDY | {"stored": str(project / "kept")}
    other = new_project({"studies": ["transformer"], "transformer": stored})
    assert "train_transformer" not in other.run("summarise_transformer")
    names = ["mse_vs_k", "mse_vs_m", "training", "paths"]
    other.assert_same(project, [f"results/transformer/{name}.csv" for name in names])

    other.configure({"seed": 1, "transformer": stored})
    assert "trained with seed = 0, and the config has 1" in other.run("transformer", fails=True)
    other.configure({"transformer": stored | {"replicates": 3}})
    assert "M2_batch8_replicate2.pt" in other.run("transformer", fails=True)


@pytest.mark.parametrize(("names", "key"), [("*M2_replicate1.pt", "warmup"), ("*Minf*", "steps")])
def test_stored_checkpoints_of_different_recipes_are_refused(project, new_project, names, key):
    study = STUDY | {"stored": "kept", "training": {"batch_size": 16}}
    other = new_project({"transformer": study})
    for path in shutil.copytree(project / "kept", other / "kept").glob(names):
        checkpoint = torch.load(path, weights_only=True)
        if key == "steps":
            del checkpoint["weights"][25]
        else:
            checkpoint["trained_with"][key] = 0.9
        torch.save(checkpoint, path)
    assert f"checkpoints differ in {key}" in other.run("summarise_transformer", fails=True)


def test_more_replicates_train_only_the_new_models(project):
    (project / "more.yaml").write_text("transformer: {replicates: 3}")
    assert project.pending("--configfile", "more.yaml")["train_transformer"] == 4


def test_gaussian_alone_makes_a_paper(new_project):
    alone = {"pool_sizes": ["gaussian"], "replicates": 1, "training": {"steps": 2, "batch_size": 4}}
    project = new_project({"studies": ["transformer"], "transformer": STUDY | alone})
    project.run()
    assert list(project.table("transformer/mse_vs_m").estimator) == ["transformer", "ridge"]
    assert project.table("transformer/threshold").empty
