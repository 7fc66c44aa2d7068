import shutil
import subprocess

import pytest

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
    for command in ("init -q", "add -A", "commit -qm results", "clone -q . ../clone"):
        subprocess.run([*git, *command.split()], cwd=project.folder, check=True)
    return type(project)(tmp_path / "clone")
