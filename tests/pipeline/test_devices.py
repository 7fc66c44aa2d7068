"""Which device a job gets. The cards here are imitations, apart from the tests marked gpu."""

import subprocess
import sys
import warnings
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

import ridgelab
from ridgelab import gpu
from ridgelab.config import load
from ridgelab.pipeline import cards
from ridgelab.pipeline.keys import Keys
from ridgelab.studies.calls import Setup
from ridgelab.studies.icl.grid import conditions
from ridgelab.studies.solvers.grid import sweeps
from ridgelab.studies.solvers.summary import fit_exponents

ROOT = Path(__file__).parents[2]
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
OLD_DRIVER = (
    "CUDA initialization: The NVIDIA driver on your system is too old (found version 12020)."
)
MINE = {"name": "mine", "function": "tests/oracles.py:ridge"}


def break_cuda(monkeypatch, error, *, available=False, driver=0, warning=None):
    ones = torch.ones

    def failing_ones(*args, device=None, **options):
        if not str(device).startswith("cuda"):
            return ones(*args, device=device, **options)
        if warning:
            warnings.warn(warning, stacklevel=1)
        raise RuntimeError(error)

    monkeypatch.setattr(torch, "ones", failing_ones)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(
        gpu, "load_driver", lambda: type("Driver", (), {"cuInit": lambda _: driver})
    )


@pytest.mark.parametrize(
    ("error", "options", "said"),
    [
        (NO_KERNEL, {"available": True}, "no kernel image.*install its build for CUDA 12.6"),
        ("CUDA failed", {"warning": OLD_DRIVER}, "too old.*Update the NVIDIA driver"),
        ("Torch not compiled with CUDA enabled", {}, "not compiled.*install one with CUDA"),
        ("CUDA error: out of memory", {"available": True}, "out of memory.*nvidia-smi"),
    ],
)
def test_a_card_that_torch_cannot_use_is_explained(monkeypatch, error, options, said):
    break_cuda(monkeypatch, error, **options)
    monkeypatch.setattr(torch.version, "cuda", None if "not compiled" in error else "13.0")
    arguments = {"dim": 2, "points": 3, "noise_variance": 1, "prompts": 9}
    with pytest.warns(RuntimeWarning, match=f"Using the CPU.*{said}"):
        assert len(ridgelab.evaluate(lambda x, y: x.sum(2), **arguments).summary) == 2
    with pytest.raises(ValueError, match=f"cuda is asked for.*{said}"):
        ridgelab.evaluate(lambda x, y: x.sum(2), **arguments, device="cuda")


def test_a_driver_with_no_card_is_no_fault(monkeypatch):
    break_cuda(monkeypatch, "No CUDA GPUs are available", driver=100)
    assert gpu.probe() == gpu.Probe(cards=0, fault="")


def devices(config, grid=conditions, on_cluster=False):
    return [call.device for call in grid(Setup(load(config, [ROOT]), "cuda", on_cluster))]


def test_small_conditions_leave_the_card_only_in_a_local_run_on_auto():
    assert devices({}) == ["cpu"] * 16 + ["cuda"] * 5
    assert devices({}, on_cluster=True) == ["cuda"] * 21
    assert devices({"icl": {"estimators": ["ridge", MINE]}})[:2] == ["cpu", "cuda"]
    slow = {"name": "gradient_descent", "options": {"steps": 1000}}
    for config in [
        {"device": "cuda"},
        {"backend": "triton"},
        {"backend": "torch"},
        {"icl": {"estimators": [MINE]}},
        {"icl": {"estimators": [slow]}},
    ]:
        assert devices(config) == ["cuda"] * 21, config


@pytest.mark.parametrize("study", ["icl", "shifts"])
def test_a_users_model_may_leave_the_card_only_on_auto(study):
    grid = import_module(f"ridgelab.studies.{study}.grid")
    mine = {study: {"estimators": [MINE]}}
    cases = [(mine, "cuda"), (mine | {"device": "cuda"}, "cuda"), (mine, "cpu"), ({}, "cuda")]
    calls = [grid.conditions(Setup(load(each, [ROOT]), device))[-1] for each, device in cases]
    assert [call.cpu_fallback for call in calls] == [True, False, False, False]
    assert len({Keys().of(call) for call in calls[:3]}) == 1


def test_a_model_that_fails_on_the_card_is_scored_on_the_cpu(new_project, tiny):
    mine = [{"name": "a", "function": "a.py:load"}]
    project = new_project(tiny(estimators=mine, pool_sizes=[2]))
    imitate(project, "Probe(cards=1)")
    step = project.source("ridgelab/pipeline/step.py")  # `meta` stands in for the card
    step.write_text(step.read_text().replace('"] = command.device', '"] = "meta"'))
    (project / "a.py").write_text(
        "def load(_, pool): return lambda x, y: x.numpy() @ pool.numpy()[0]"
    )
    output = project.run("summarise_icl", "--resources", "gpu=1")
    assert output.count("a is scored on CPU tensors") == 1
    assert set(project.table("icl/mse_vs_m").estimator) == {"a"}


@pytest.mark.parametrize(
    ("device", "override", "expected"),
    [
        ("auto", None, "cpu"),
        ("cuda", None, "cuda"),
        ("cuda", "auto", "cpu"),
        ("cuda", "cpu", "cpu"),
        ("cpu", "cuda", "cuda"),
    ],
)
def test_the_solvers_device(device, override, expected):
    assert set(devices({"device": device, "solvers": {"device": override}}, sweeps)) == {expected}


def test_the_solver_preset_for_a_card_can_fit_every_exponent():
    config = load(yaml.safe_load((ROOT / "presets/gpu-solvers.yaml").read_text()), [])
    rows = [
        (*case, job.arguments["variable"], job.device, *size, 1.0)
        for job in sweeps(Setup(config, "cpu"))
        for case in job.arguments["cases"]
        for size in job.arguments["sizes"]
    ]
    columns = ["solver", "stage", "variable", "device", "n", "d", "k", "seconds"]
    _, exponents = fit_exponents(pd.DataFrame(rows, columns=columns), dict(config.solvers.fit))
    assert set(exponents.device) == {"cuda"}
    assert exponents.query("stage != 'total'").points.min() >= 3


def test_jobs_hold_different_cards_and_a_kill_frees_one(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, GPU-abc,absent")
    monkeypatch.setenv("RIDGELAB_CARDS", "")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "workflow"))
    cards.share(2)
    code = "import os; from ridgelab.pipeline import cards\n"
    code += "with cards.own_card(): print(os.environ['CUDA_VISIBLE_DEVICES']); input()"
    jobs = []

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        jobs.append(subprocess.Popen([sys.executable, "-uc", code], cwd=tmp_path, **pipes))

    def card_of(job):
        return [job.stdout.readline() for _ in range(2)][1].strip()

    try:
        for expected in ("5", "GPU-abc"):
            start()
            assert card_of(jobs[-1]) == expected
        start()
        assert jobs[2].stdout.readline().startswith("Waiting for a GPU")
        jobs[1].kill()
        assert card_of(jobs[2]) == "GPU-abc"
    finally:
        for job in jobs:
            job.kill()
            job.communicate()


def imitate(project, probe):
    """Edit the project's copy of the code, so that the probe finds what the test wants."""
    with project.source("ridgelab/gpu.py").open("a") as stream:
        stream.write(f"import os\nload_driver = lambda: 1\nprobe = lambda *_: {probe}\n")


def test_a_run_beside_an_unusable_card_says_why_and_uses_the_cpu(project):
    imitate(project, "Probe(fault='it is too old.')")
    output = project.run()
    assert "Using the CPU, since it is too old." in output
    assert "Nothing to be done" in output
    refusal = project.run("--config", "device=cuda", fails=True)
    assert "config.device: cuda is asked for, but it is too old." in refusal


def test_small_conditions_run_beside_the_card_and_a_job_that_loses_its_card_fails(project, tiny):
    imitate(project, "Probe(cards=0 if 'RIDGELAB_CARDS' in os.environ else 1)")  # not in jobs
    project.configure(tiny(pool_sizes=[4, 2**20], prompts=10**4, taper_above=None))
    output = project.run("icl", "--keep-going", "--resources", "gpu=1", fails=True)
    assert "Device: cuda" in output
    assert "torch finds no GPU" in output
    made = {path.stem.split("_")[-1] for path in project.folder.glob("results/icl/*/*/*.csv")}
    assert made == {"M2", "M4", "M64"}


def test_with_two_cards_two_jobs_run_at_once_each_on_its_own(new_project, tiny):
    project = new_project(tiny(estimators=[{"name": "a", "function": "a.py:meet"}], pools=1))
    imitate(project, "Probe(cards=2)")
    step = project.source("ridgelab/pipeline/step.py")
    step.write_text(step.read_text().replace('"] = command.device', '"] = "cpu"'))
    (project / "a.py").write_text("""
import glob, os, time
def meet(condition, pool):
    os.mkdir("card-" + os.environ["CUDA_VISIBLE_DEVICES"])
    deadline = time.time() + 120
    while len(glob.glob("card-*")) < 2:
        assert time.time() < deadline, "the other job never came"
        time.sleep(0.1)
    return lambda x, y: x.sum(2)
""")
    project.run(
        "summarise_icl",
        "--no-hooks",
        "--resources",
        "gpu=2",
        variables={"CUDA_VISIBLE_DEVICES": "3,6"},
    )
    assert sorted(path.name for path in project.folder.glob("card-*")) == ["card-3", "card-6"]


@pytest.mark.parametrize(
    "device",
    [
        pytest.param("cpu", marks=[pytest.mark.interpreter, pytest.mark.full_size]),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ],
)
def test_the_triton_kernels_give_the_committed_numbers(new_project, device):
    project = new_project({"device": device, "backend": "triton", "icl": {"pool_sizes": [32]}})
    # With the other kernels out of action, nothing else can have made the numbers.
    for path in project.source("ridgelab/icl/kernels").glob("*/in_numba.py"):
        path.write_text("raise SystemExit('numba was used')")
    project.run("summarise_icl", "--resources", "gpu=1")
    for name in ("mse_vs_k", "mse_vs_m"):
        committed = pd.read_csv(ROOT / f"results/icl/{name}.csv").query("M == 32")
        ours = project.table(f"icl/{name}")
        pd.testing.assert_frame_equal(ours, committed.reset_index(drop=True), rtol=1e-4, atol=0)


def test_a_forced_backend_with_nowhere_to_run_is_refused_before_any_job(project):
    forced = ["--config", "device=cpu", "backend=triton"]
    output = project.run(*forced, variables={"TRITON_INTERPRET": "0"}, fails=True)
    assert "config.backend: triton needs a GPU" in output
    assert "rule evaluate_estimators" not in output


@pytest.mark.parametrize("hidden", [[], ["snakemake", "pydantic", "numba", "llvmlite"]])
def test_a_rehearsal_of_the_gpu_check(warm_python, hidden):
    code = f"import runpy, sys; sys.modules.update(dict.fromkeys({hidden})); "
    code += "runpy.run_path('gpu_check.py', run_name='__main__')"
    command = [sys.executable if hidden else warm_python, "-c", code, "--rehearse", "--no-tests"]
    output = subprocess.check_output(command, cwd=ROOT / "benchmarks", text=True)
    rows = [line.split(" | ") for line in output.splitlines() if line.endswith("not judged |")]
    assert [row[0].split()[1].strip(",") for row in rows] == ["dMMSE", "ridge", *"aaa", "full"]
    assert all(float(cell.split()[0]) > 0 for row in rows for cell in row[1:4])
    assert ("through the library" in rows[-1][0]) == bool(hidden)
