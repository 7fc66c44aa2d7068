"""Files that are cut short, edited or replaced, and runs that are stopped, give no wrong result."""

import json
import os
import resource
import shutil
import signal
import time

import numpy as np
import pandas as pd
import pytest
import torch

from ridgelab import files
from ridgelab.pipeline import hashes, stamps
from ridgelab.pipeline.keys import Decoder, Keys
from ridgelab.pipeline.step import Resume
from ridgelab.sources import Code
from ridgelab.studies.calls import Call

TABLES = ["results/icl/mse_vs_k.csv", "results/icl/mse_vs_m.csv", "results/icl/claims.csv"]


def cut_short(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])


def zero_the_tail(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


def snapshot(project):
    paths = [path for path in project.folder.rglob("*") if ".snakemake" not in path.parts]
    return {path: path.stat().st_mtime_ns for path in paths}


def test_damaged_files_are_named_and_made_again_and_a_dry_run_touches_nothing(project, finished):
    [pool] = project.folder.glob("results/icl/pools/*/*M64.npy")
    [condition] = project.folder.glob("results/icl/conditions/*/*M2.csv")
    zero_the_tail(pool)
    for path in (condition, project / TABLES[0]):
        cut_short(path)
    before = snapshot(project)
    assert project.pending()["summarise_icl"] == 1
    assert snapshot(project) == before

    output = project.run("summarise_icl")
    damaged = [path.relative_to(project.folder) for path in (pool, condition)]
    assert all(f"{path} is damaged" in output for path in damaged)
    project.assert_same(finished, [*damaged, *TABLES])


def test_a_replaced_figure_is_drawn_again(project):
    shutil.copy(project / "figures/mse_vs_k.png", project / "figures/mse_vs_m.png")
    assert project.pending("figures") == {"plot_mse_vs_m": 1}


@pytest.mark.parametrize("damage", [cut_short, zero_the_tail])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("a.csv", pd.DataFrame({"x": range(99)})),
        ("a.npy", np.ones(99)),
        ("a.pt", {"weights": torch.ones(99)}),
    ],
)
def test_a_step_names_a_result_that_was_damaged_after_the_run_began(tmp_path, damage, name, value):
    path = tmp_path / name
    files.write(path, value)
    stamps.write(stamps.of_result(path), [path])
    arguments = json.dumps({"given": {"$result": str(path)}})
    given = Decoder().arguments(arguments)["given"]
    assert len(given["weights"] if name == "a.pt" else given) == 99
    damage(path)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        Decoder().arguments(arguments)


@pytest.mark.parametrize("flip", [False, True])
def test_training_starts_again_from_a_damaged_save(tmp_path, capsys, flip):
    resume = Resume(tmp_path / "unfinished.pt")
    resume.save({"weights": torch.ones(1000)})
    content = bytearray(resume.path.read_bytes())
    content[len(content) // 2] ^= 1
    resume.path.write_bytes(content if flip else content[:-99])
    assert resume.load() is None
    assert "unfinished.pt is damaged" in capsys.readouterr().out


def test_a_step_refuses_files_and_code_that_change_before_it_or_during_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # so that what loading the code adds is undone
    weights, code = tmp_path / "w.pt", tmp_path / "m.py"
    for changed in (weights, code):
        weights.write_text("1")
        code.write_text("def f(): ...\n")
        arguments = Keys().encode(Call("", {"w": weights, "f": Code(f"{code}:f")}), {})
        running = Decoder()
        running.arguments(arguments)
        running.refuse_changes()
        changed.write_text("def f(): return 2\n")
        for step in (running.refuse_changes, lambda: Decoder().arguments(arguments)):  # noqa: B023
            with pytest.raises(ValueError, match=f"{changed.name}.* changed after the run began"):
                step()


def test_an_input_that_is_replaced_and_put_back_while_its_job_runs_leaves_no_result(
    new_project, tiny
):
    entry = {"name": "mine", "function": "m.py:load", "inputs": ["w.pt"]}
    project = new_project(tiny(estimators=[entry], pool_sizes=[2], pools=1))
    (project / "w.pt").write_text("0")
    (project / "m.py").write_text("""
def load(condition, pool):
    [path] = condition.inputs
    path.write_text("1")  # as a training run beside this one would
    scale = float(path.read_text())
    path.write_text("0")
    return lambda x, y: scale * x.sum(2)
""")
    before = hashes.of_input(project / "w.pt")
    assert "w.pt changed after the run began" in project.run("summarise_icl", fails=True)
    assert hashes.of_input(project / "w.pt") == before
    assert not list(project.folder.glob("results/icl/conditions/*/*"))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_a_rerun_goes_on_from_the_finished_conditions(project, finished, interruption):
    def heed_interrupts():  # a shell starts its background jobs with SIGINT ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    [condition] = project.folder.glob("results/icl/conditions/*/*M2.csv")
    for path in (condition, project / TABLES[0]):
        path.unlink()
    run = project.start("summarise_icl", start_new_session=True, preexec_fn=heed_interrupts)
    assert any("rule evaluate_estimators" in line for line in run.stdout)
    time.sleep(0.5)
    os.killpg(run.pid, interruption)
    run.communicate()
    assert run.returncode
    if interruption == signal.SIGKILL:
        project.run("--unlock")
    jobs = project.jobs_in(project.run("summarise_icl"))
    assert jobs == {"evaluate_estimators": 1, "summarise_icl": 1}
    project.assert_same(finished, TABLES)


def test_a_write_that_runs_out_of_room_leaves_no_file(project, tiny):
    project.configure(tiny(pool_sizes=[2, 64, 100_000]))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    assert "cannot write results/icl/pools" in project.run(fails=True, cold=True, preexec_fn=limit)
    assert not list(project.folder.glob("results/icl/pools/*/*M100000*"))
    assert project.pending()["evaluate_estimators"] == 1
