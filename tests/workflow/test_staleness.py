"""Never stale, never wasteful."""

import json
import os
import resource
import shutil
import signal
import time

import pytest
import yaml

TABLES = ["results/icl/mse_vs_k.csv", "results/icl/mse_vs_m.csv", "results/icl/claims.csv"]
EVERYTHING = [*TABLES, "results/claims.csv", "results/paper.pdf"] + [
    f"figures/mse_vs_{axis}.{kind}" for axis in "km" for kind in ("png", "pdf")
]
PLOTS = {"plot_mse_vs_k": 1, "plot_mse_vs_m": 1}


def assert_same(project, other, names=EVERYTHING, folder="."):
    for name in names:
        assert (project / folder / name).read_bytes() == (other / name).read_bytes(), name


def touch_up(project, module):
    with (project / f"workflow/ridgelab/{module}.py").open("a") as stream:
        stream.write("EDITED = True\n")


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run()


def test_a_clone_redraws_from_committed_tables_and_then_computes_the_same_bytes(clone, finished):
    assert clone.pending("figures") == PLOTS
    clone.run("figures")
    assert not (clone / "results/icl/conditions").exists()
    assert "Nothing to be done" in clone.run("figures")
    assert clone.pending()["evaluate_estimators"] == 2
    clone.run(cores=1)
    assert_same(clone, finished)
    assert len(json.loads((clone / "results/icl/provenance.json").read_text())["commit"]) == 40


@pytest.mark.parametrize("target", ["all", "icl", "figures", "paper"])
def test_a_clone_notices_a_new_config(clone, tiny, target):
    clone.configure(tiny(prompts=1501))
    assert clone.pending(target)["evaluate_estimators"] == 2


def test_a_clone_notices_new_library_code(clone):
    touch_up(clone, "icl/kernels/lanes")
    assert clone.pending("figures")["evaluate_estimators"] == 2


def test_one_more_m_computes_only_that_and_going_back_restores_the_tables(project, tiny, finished):
    project.configure(tiny(pool_sizes=[64, 8, 2]))
    pending = project.pending()
    assert (pending["sample_pools"], pending["evaluate_estimators"]) == (1, 1)
    project.run("figures")
    assert set(project.table("icl/mse_vs_m").M) == {2, 8, 64}
    project.configure(tiny())
    assert "evaluate_estimators" not in project.run()
    assert_same(project, finished)


def test_files_that_git_puts_back_are_current_for_their_own_config_alone(project, tiny, finished):
    def restore_results():
        for name in [
            *TABLES,
            *(p.relative_to(finished.folder) for p in finished.folder.glob("results/icl/stamp/*")),
        ]:
            shutil.copy(finished / name, project / name)

    project.configure(tiny(pool_sizes=[2]))
    project.run("summarise_icl")
    restore_results()
    assert project.pending("figures") == PLOTS | {"summarise_icl": 1}
    project.configure(tiny())
    shutil.rmtree(project / "results/icl/conditions")
    assert set(project.pending("figures")) <= set(PLOTS)


def test_a_replaced_figure_is_drawn_again(project):
    shutil.copy(project / "figures/mse_vs_k.png", project / "figures/mse_vs_m.png")
    assert project.pending("figures") == {"plot_mse_vs_m": 1}


def test_tables_from_another_device_are_summarised_again(project):
    [stamp] = (project / "results/.stamps/icl").iterdir()
    stamp.rename(stamp.with_name("another"))
    assert project.pending("figures") == {}
    assert project.pending("icl") == PLOTS | {"summarise_icl": 1}


def test_plotting_code_and_style_only_redraw(project, tiny):
    project.configure(tiny(shown_pool_sizes=[2]))
    assert project.pending("icl") == {"plot_mse_vs_k": 1}
    project.configure(tiny() | {"figures": {"width": 5}})
    assert project.pending("icl") == PLOTS
    project.configure(tiny())
    touch_up(project, "plots/theme")
    assert project.pending() == PLOTS | {"typeset_paper": 1}


def test_other_studies_leave_this_one_alone(project, tiny):
    project.configure(tiny() | {"transformer": {"prompts": 99}})
    for module in ("solvers/solve", "polynomial/fit", "icl/transformer", "cli/fit", "files"):
        touch_up(project, module)
    assert project.pending() == {}


def test_variants_run_at_the_same_time_and_recompute_a_committed_condition(project, finished):
    (project / "one.yaml").write_text(yaml.safe_dump({"icl": {"pool_sizes": [64]}}))
    variant = ["summarise_icl", "--configfile", "one.yaml", "--directory"]
    runs = [
        project.start(*variant, "runs/a"),
        project.start(*variant, "runs/b", "--config", "seed=1"),
    ]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    committed = set((finished / TABLES[1]).read_text().splitlines())
    same, other = (set((project / f"runs/{n}/{TABLES[1]}").read_text().splitlines()) for n in "ab")
    assert (len(same & committed), len(other & committed)) == (5, 1)  # the header counts
    assert_same(project, finished)


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_a_rerun_goes_on_from_the_finished_conditions(new_project, tiny, finished, interruption):
    def heed_interrupts():  # a shell starts its background jobs with SIGINT ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    project = new_project(tiny())
    run = project.start(
        "summarise_icl", cores=1, start_new_session=True, preexec_fn=heed_interrupts
    )
    seen = 0
    while seen < 2:  # until the second condition starts
        line = run.stdout.readline()
        assert line
        seen += "rule evaluate_estimators" in line
    time.sleep(0.5)
    os.killpg(run.pid, interruption)
    run.communicate()
    assert run.returncode
    if interruption == signal.SIGKILL:
        project.run("--unlock")
    assert project.run("summarise_icl").count("rule evaluate_estimators") == 1
    assert_same(project, finished, TABLES)


def test_a_write_that_runs_out_of_room_leaves_no_file(project, tiny):
    project.configure(tiny(pool_sizes=[2, 64, 100_000]))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    assert "cannot write results/icl/pools" in project.run(fails=True, preexec_fn=limit)
    assert not list(project.folder.glob("results/icl/pools/*/*M100000*"))
    assert project.run("summarise_icl").count("rule evaluate_estimators") == 1
    assert set(project.table("icl/mse_vs_m").M) == {2, 64, 100_000}
