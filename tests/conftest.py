import gc
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import yaml

from ridgelab import gpu, sources
from ridgelab.pipeline import hashes

if "PYTEST_XDIST_WORKER" in os.environ:
    # Idle threads spin by default, and would take the cores that the other workers need.
    os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}

ROOT = Path(__file__).parent.parent
HAS_CARD = gpu.probe().cards > 0
if not HAS_CARD:
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it once, when it is imported


def pytest_collection_finish():
    gc.freeze()  # or each collection would visit the million objects that the libraries import


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_CARD:
        pytest.skip("needs a CUDA device")
    if item.get_closest_marker("interpreter") and (HAS_CARD or not find_spec("triton")):
        pytest.skip("needs Triton, and no CUDA device")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference values and public data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


class Project:
    """The workflow in a folder of its own, to run and to edit."""

    warm_python = None  # see warm_python.py; the fixture `new_project` sets this

    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder, config, outlines):
        for name in ("profiles", "envs"):
            shutil.copytree(ROOT / name, folder / name)
        (folder / "workflow").symlink_to(ROOT / "workflow")  # to share numba's compiled kernels
        for name in ("Snakefile", ".gitignore", ".gitattributes"):
            shutil.copy(ROOT / name, folder)
        (folder / ".snakemake/ridgelab").mkdir(parents=True)
        (folder / ".snakemake/ridgelab/outlines").symlink_to(outlines)  # of ridgelab's source files
        project = cls(folder)
        project.configure(config)
        return project

    def __truediv__(self, name):
        return self.folder / name

    def configure(self, config):
        (self / "config.yaml").write_text(yaml.safe_dump(config))

    def source(self, name):
        """A file below `workflow/`, in a copy of the code that this project alone uses."""
        if (self / "workflow").is_symlink():
            (self / "workflow").unlink()
            shutil.copytree(ROOT / "workflow", self / "workflow")
        return self / "workflow" / name

    def start(self, *arguments, cores=2, variables=(), python=sys.executable, **options):
        """Start snakemake, and return its process."""
        command = [python, "-m", "snakemake", *map(str, arguments)]
        command += ["--cores", str(cores)] if cores else []
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=environment | dict(variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *arguments, fails=False, cold=False, **options):
        """Run snakemake, check whether it failed, and return what it printed.

        With `cold`, Snakemake and its jobs start in new interpreters, as they do for a user.
        """
        python = sys.executable if cold else self.warm_python
        process = self.start(*arguments, python=python, **options)
        output, _ = process.communicate()
        assert bool(process.returncode) == fails, output
        return output

    def pending(self, *arguments):
        """How many jobs of each working rule a run would start."""
        return self.jobs_in(self.run(*arguments, "--dry-run"))

    @staticmethod
    def jobs_in(output):
        return dict(Counter(re.findall(r"^(?:local)?rule (\w+_\w+):", output, re.M)))

    def assert_same(self, other, names):
        for name in names:
            assert (self / name).read_bytes() == (other / name).read_bytes(), name

    def table(self, name):
        return pd.read_csv(self / f"results/{name}.csv")


@pytest.fixture(scope="session")
def warm_python():
    """The path of a `python` that has the large libraries imported already."""
    pytest.importorskip("snakemake")
    script = Path(__file__).with_name("warm_python.py")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        python, address = Path(folder, "python"), f"{folder}/socket"
        client = shlex.join([sys.executable, "-IS", str(script), "call", address])
        python.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        python.chmod(0o755)
        unset = {"PYTHONPATH", "PYTHONDONTWRITEBYTECODE"}
        environment = {key: value for key, value in os.environ.items() if key not in unset}
        environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # forks lose threads
        command = [sys.executable, script, "serve", address, python]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=environment, **pipes) as server:
            assert server.stdout.readline()
            yield python


@pytest.fixture(scope="session")
def new_project(tmp_path_factory, warm_python):
    """`new_project(config)` makes a `Project`, in a folder with a space in its name."""
    Project.warm_python = warm_python
    outlines = tmp_path_factory.mktemp("outlines")

    def create(config):
        return Project.create(tmp_path_factory.mktemp("project") / "my study", config, outlines)

    return create


TINY = {
    "studies": ["icl"],
    "icl": {
        "settings": [{"dim": 3, "points": 6, "noise_variance": 0.25}],
        "pool_sizes": [2, 64],
        "pools": 2,
        "prompts": 1500,
    },
}


@pytest.fixture
def tiny():
    """`tiny(**changes)`: a config that runs in seconds, with changes to its `icl` section."""
    return lambda **changes: {**TINY, "icl": {**TINY["icl"], **changes}}


@pytest.fixture
def every_study():
    """The same for three of the default studies."""
    sweep = {"solvers": ["cholesky", "sgd"], "vary": "d", "values": [4, 8, 16], "n": 256}
    solvers = {
        "repeats": 1,
        "sweeps": [sweep],
        "convergence": {"n": 64, "d": 4, "condition_numbers": [10], "sgd_steps": 256},
        "race": {"n": [32], "d": [4], "accuracies": [0.1], "condition_numbers": [2]},
        "unbiased": {"n": 50, "d": 4, "samples": [1, 16, 256]},
    }
    polynomial = {
        "degrees": [1, 2, 3],
        "penalties": [0],
        "repeats": 30,
        "surface": {"repeats": 100},
        "digits": {"degrees": [2, 6], "repeats": 1},
    }
    studies = ["icl", "solvers", "polynomial"]
    return {**TINY, "studies": studies, "solvers": solvers, "polynomial": polynomial}


@pytest.fixture(scope="session")
def finished(new_project):
    """A project after one run of the default target. Tests that would change it take a copy."""
    project = new_project(TINY)
    project.output = project.run("--resources", "gpu=1", cores=4)
    return project


@pytest.fixture
def project(finished, tmp_path):
    return type(finished)(shutil.copytree(finished.folder, tmp_path / "a copy", symlinks=True))


@pytest.fixture
def clone(project, tmp_path):
    """What git gives of the finished project: no metadata, no ignored file, and new mtimes."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    clone = "clone -q -c core.autocrlf=true . ../clone"  # as Git for Windows is set up
    for command in ("init -q", "add -A", "commit -qm results", clone):
        subprocess.run([*git, *command.split()], cwd=project.folder, check=True)
    return type(project)(tmp_path / "clone")


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the source, which the keys are then taken from."""
    litter = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(sources.PACKAGE, tmp_path / "ridgelab", ignore=litter)
    for module in (sources, hashes):
        monkeypatch.setattr(module, "PACKAGE", copy)
    return copy
