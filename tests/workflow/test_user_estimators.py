import re
from pathlib import Path

import pytest
import torch

PAGE = (Path(__file__).parents[2] / "docs/your-model.md").read_text()


def test_the_factory_in_the_docs_is_scored_and_reruns_when_its_files_change(new_project, tiny):
    entry = {"name": "mine", "function": "my_model.py:load", "inputs": ["checkpoints/M{M}.pt"]}
    project = new_project(tiny(estimators=["ridge", entry], pools=1))
    assert "no such file" in project.run(fails=True)
    (project / "my_model.py").write_text(re.findall(r"```python\n(.*?)```", PAGE, re.S)[1])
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
