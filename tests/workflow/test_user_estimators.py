import re
from pathlib import Path

import numpy as np
import pytest
import torch

import ridgelab
from ridgelab.config import load

PAGE = (Path(__file__).parents[2] / "docs/your-model.md").read_text()


def test_the_factory_in_the_docs_is_scored_and_reruns_when_its_files_change(new_project, tiny):
    entry = {"name": "mine", "function": "my_model.py:load", "inputs": ["checkpoints/M{M}.pt"]}
    project = new_project(tiny(estimators=["ridge", entry], pools=1))
    assert "no such file" in project.run(fails=True)
    (project / "my_model.py").write_text(
        re.findall(r"```python\n(.*?)```", PAGE.partition("## Scoring in the workflow")[2], re.S)[0]
    )
    assert "checkpoints/M2.pt" in project.run(fails=True)
    (project / "checkpoints").mkdir()
    torch.save(torch.zeros(3), project / "checkpoints/M2.pt")
    torch.save(torch.ones(3), project / "checkpoints/M64.pt")
    (project / "runs").mkdir()
    (project / "config.yaml").rename(project / "runs/mine.yaml")
    (project / "runs/config.yaml").write_text("{}")
    (project / "Snakefile").rename(project / "runs/Snakefile")
    for name in ("workflow", "envs"):
        (project / "runs" / name).symlink_to(project / name)
    # The model's files are neither in the working folder nor beside a config file.
    variant = ["icl", "-s", "runs/Snakefile", "-d", "runs/mine", "--configfile", "runs/mine.yaml"]
    project.run(*variant)
    table = type(project)(project / "runs/mine").table("icl/mse_vs_m")
    assert set(table.estimator) == {"ridge", "mine"}
    for row in table.query("estimator == 'mine' and distribution == 'gaussian'").itertuples():
        assert abs(row.mse_per_dim - {2: 3.25, 64: 6.25}[row.M] / 3) < 4 * row.se

    checkpoint = project / "checkpoints/M64.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-99])
    output = project.run(*variant, fails=True)
    assert project.jobs_in(output) == {"evaluate_estimators": 1}
    assert "checkpoints/M64.pt" in re.search(r"Error while.*|Traceback.*", output, re.S)[0][:3000]
    (project / "my_model.py").write_text("from helper import load\n")
    (project / "helper.py").write_text("load = lambda condition, pool: lambda x, y: y\n")
    output = project.run(*variant, fails=True)
    assert "mine reads the label that it predicts" in output
    assert "Traceback" not in output


@pytest.mark.parametrize("error", ["ValueError", "KeyError"])
def test_a_failing_factory_shows_where_and_why(new_project, tiny, error):
    project = new_project(tiny(estimators=[{"name": "a", "function": "a.py:f"}], pool_sizes=[2]))
    (project / "a.py").write_text(f"def f(condition, pool):\n    raise {error}('no weights')\n")
    output = project.run(fails=True)
    [log] = project.folder.glob("logs/icl/conditions/*/*.log")
    for text in (output, log.read_text()):
        assert "no weights" in text
        assert re.search(r'a\.py"?, line 2', text)


def test_replicates_read_their_own_files_and_are_one_estimator(new_project, tiny):
    entry = {"name": "a", "function": "a.py:f", "inputs": ["{replicate}.txt"], "replicates": 3}
    config = tiny(estimators=[entry], pool_sizes=[2], pools=2, prompts=300)
    setting = {"dim": 3, "points": 4, "noise_variance": 0.25}
    config["icl"]["settings"] = [setting]
    shifts = {"setting": setting, "distributions": ["gaussian"], "prompts": 300}
    project = new_project(config | {"shifts": shifts | {"estimators": [entry]}})
    (project / "a.py").write_text(
        "def f(condition, pool):\n"
        "    scale = float(condition.inputs[0].read_text()) + condition.replicate\n"
        "    return lambda x, y: scale * x.sum(2)\n"
    )
    scales = np.array([0.5, 1.25, 2.0])
    for index, scale in enumerate(scales):
        (project / f"{index}.txt").write_text(str(scale - index))
    project.run("summarise_icl", "summarise_shifts")

    prompts = [ridgelab.sample_prompts(**setting, prompts=300, index=pool) for pool in (0, 1)]
    errors = np.array([[(s * x.sum(2) - y).square().mean(0) for s in scales] for x, y in prompts])
    for study, mse in {"icl": errors.mean(0), "shifts": errors[0]}.items():
        table = project.table(f"{study}/mse_vs_k").query("distribution == 'gaussian'")
        assert set(zip(table.estimator, table.replicates, strict=True)) == {("a", 3)}
        np.testing.assert_allclose(table.mse, mse.mean(0), rtol=1e-5)
        np.testing.assert_allclose(table.replicate_sd, mse.std(0, ddof=1), rtol=1e-5)
    assert project.table("icl/mse_vs_m").dmmse_weight.notna().all()  # with no baseline listed


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "ridge"}, "ridge is built in"),
        ({"name": "a", "function": "a.py:f", "inputs": ["a.pt"]}, "put {replicate} in a path"),
    ],
)
def test_replicates_that_cannot_differ_are_refused(tmp_path, entry, message):
    (tmp_path / "a.py").write_text("def f(condition, pool): ...")
    with pytest.raises(ValueError, match=message):
        load({"icl": {"estimators": [entry | {"replicates": 2}]}}, [tmp_path])
