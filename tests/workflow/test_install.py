import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ridgelab.cli import main

ROOT = Path(__file__).parents[2]


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(SystemExit, match=r"nothing was written.*config\.yaml"):
        main(["init", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.install
def test_an_installed_wheel_runs_the_whole_workflow(tmp_path, every_study):
    folder = tmp_path / "a folder"
    environment = {**os.environ, "PATH": f"{folder}/venv/bin:{os.environ['PATH']}"}
    environment.pop("PYTHONPATH", None)

    def run(*command, cwd=folder):
        subprocess.run(command, cwd=cwd, env=environment, check=True)

    folder.mkdir()
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT)
    run(sys.executable, "-m", "venv", "venv")
    run("pip", "install", "--constraint", ROOT / "envs/requirements.txt", *folder.glob("*.whl"))
    run("ridgelab", "init", "study")
    assert (folder / "study/config.yaml").read_bytes() == (ROOT / "config.yaml").read_bytes()
    (folder / "tiny.yaml").write_text(yaml.safe_dump(every_study))
    options = ["--configfile", "../tiny.yaml", "--cores", "4", "--resources", "gpu=1"]
    run("snakemake", *options, cwd=folder / "study")
    claims = (folder / "study/results/claims.csv").read_text()
    assert all(f"\n{study}," in claims for study in every_study["studies"])
    assert (folder / "study/results/paper.pdf").read_bytes().startswith(b"%PDF")
