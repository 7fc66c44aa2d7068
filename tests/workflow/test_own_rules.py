"""The examples that open docs/extending.md, run as they are written."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from ridgelab.cli import main

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()
CUSTOM = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
RULE, MODULE = re.findall(r"```python\n(.*?)```", PAGE, re.S)[:2]


@pytest.fixture
def folder(finished, tiny, tmp_path):
    main(["init", str(tmp_path / "my folder")])
    project = type(finished)(tmp_path / "my folder")
    project.configure(tiny() | CUSTOM)
    return project


def test_a_rule_in_an_init_folder_reruns_for_its_params_its_code_and_its_table(
    folder, finished, tiny
):
    shutil.copytree(finished / "results", folder / "results")
    snakefile = (folder / "Snakefile").read_text() + RULE
    (folder / "Snakefile").write_text(snakefile)
    assert folder.jobs_in(folder.run("plot_gap")) == {"plot_gap": 1}
    assert b"/Type3" not in (folder / "figures/gap.pdf").read_bytes()  # matplotlib's own default
    assert folder.pending("plot_gap") == {}

    assert folder.pending("plot_gap", "--config", "custom={distribution: pool}") == {"plot_gap": 1}
    (folder / "Snakefile").write_text(snakefile.replace('marker="o"', 'marker="s"'))
    assert folder.pending("plot_gap") == {"plot_gap": 1}
    (folder / "Snakefile").write_text(snakefile)
    folder.configure(tiny(prompts=1501) | CUSTOM)
    assert folder.pending("plot_gap") == {
        "evaluate_estimators": 2,
        "summarise_icl": 1,
        "plot_gap": 1,
    }


def test_a_module_with_a_prefix_makes_the_paper_and_keeps_its_tables_current(
    folder, finished, tiny
):
    (folder / "Snakefile").write_text(f"{MODULE}\n\n{RULE.replace('results/', 'lab/results/')}")
    output = folder.run("lab_all", "plot_gap")
    assert folder.jobs_in(output)["lab_evaluate_estimators"] == 2
    assert not (folder / "results").exists()
    type(folder)(folder / "lab").assert_same(finished, ["results/claims.csv", "results/paper.pdf"])
    assert folder.pending("lab_all", "plot_gap") == {}
    folder.configure(tiny(pool_sizes=[2]) | CUSTOM)
    assert folder.pending("plot_gap") == {"lab_summarise_icl": 1, "plot_gap": 1}


def test_a_module_takes_a_section_of_the_config_and_a_rule_with_other_resources(folder, tiny):
    module = MODULE.replace("        config\n", '        config["lab"]\n')
    module += "\nuse rule evaluate_estimators from lab as lab_evaluate_estimators with:\n"
    (folder / "Snakefile").write_text(module + "    resources:\n        runtime=123,\n")
    folder.configure({"lab": tiny(pool_sizes=[2, 4, 8]), "samples": ["a"]})
    assert folder.run("lab_summarise_icl", "--dry-run").count("runtime=123") == 3
