"""The clusters' profiles, with no scheduler. test_slurm.py has a real one."""

import os
import re
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
import yaml

QSUB = f"""#!{sys.executable}
# As PBS does, start the job in another folder, with none of the submitter's variables.
import os, pathlib, shlex, subprocess, sys
with open("submitted", "a") as record:
    print(shlex.join(sys.argv[1:-1]), file=record)
for name in ("config.yaml", "more.yaml"):
    pathlib.Path(name).write_text("seed: [half typed")
log = open("job.log", "a")
options = dict(cwd="/", env={{}}, stdout=log, stderr=log, start_new_session=True)
job = subprocess.Popen(["/bin/sh", os.path.abspath(sys.argv[-1])], **options)
pathlib.Path("last_job").write_text(str(job.pid))
print(f"Job <{{job.pid}}> is submitted to queue <q>." if "bsub" in sys.argv[0] else job.pid)
"""
STOPPED_AT_THE_FIRST_SAVE = """
def save(self, state, save=Resume.save):
    save(self, state)
    if len(state["losses"]) == 10:
        raise SystemExit("out of time")
Resume.save = save
"""
PAGE = (Path(__file__).parents[2] / "docs/clusters.md").read_text()
GENERIC = ["--profile", "profiles/generic", "--seconds-between-status-checks", "1"]


def edit_profile(project, profile, changes):
    file = project / f"profiles/{profile}/config.yaml"
    values = yaml.safe_load(file.read_text())
    resources = values["default-resources"] | changes["default-resources"]
    file.write_text(yaml.safe_dump(values | changes | {"default-resources": resources}))
    return file.parent


def with_qsub(project):
    (project / "bin").mkdir()
    (project / "bin/qsub").write_text(QSUB)
    (project / "bin/qsub").chmod(0o755)
    (project / "bin/bsub").symlink_to("qsub")
    return {"cores": None, "variables": {"PATH": f"{project / 'bin'}:{os.environ['PATH']}"}}


def test_jobs_start_in_an_empty_environment_while_the_config_files_are_edited(
    new_project, tiny, finished
):
    project = new_project(tiny(prompts=9))
    (project / "more.yaml").write_text("icl: {prompts: 1500}")
    project.run("summarise_icl", *GENERIC, "--configfile", "more.yaml", **with_qsub(project))
    project.assert_same(finished, ["results/icl/mse_vs_k.csv", "results/icl/mse_vs_m.csv"])
    first, second = (project / "submitted").read_text().splitlines()
    assert first == second
    assert re.search(r"-q workq .* walltime=11:00 -l select=1:ncpus=1:mem=\d+mb$", first)


@pytest.mark.parametrize(("scheduler", "limit"), [("SGE", "s_rt=0:71:0"), ("LSF", "-W 71 ")])
def test_a_job_that_its_scheduler_stops_fails_the_run(new_project, tiny, scheduler, limit):
    project = new_project(tiny(estimators=[{"name": "a", "function": "a.py:f"}], pool_sizes=[2]))
    edit_profile(project, "generic", yaml.safe_load(re.search(f"# {scheduler}[^`]*", PAGE)[0]))
    (project / "a.py").write_text("import time\ndef f(*_): open('begun', 'w'); time.sleep(600)")
    run = project.start("summarise_icl", *GENERIC, **with_qsub(project))
    while run.poll() is None and not (project / "begun").exists():
        time.sleep(0.1)
    assert run.poll() is None, run.communicate()[0]
    job = int((project / "last_job").read_text())
    os.killpg(job, signal.SIGTERM)
    output = run.communicate()[0]
    assert run.returncode
    assert "Error in rule evaluate_estimators" in output
    assert f"external jobid '{job}'" in output
    assert limit in (project / "submitted").read_text()  # a user's model gets an hour more


def planned(project, profile, settings):
    """The resources of a job on a card, of one on a CPU, and of one that measures time."""
    folder = edit_profile(project, profile, {"default-resources": settings})
    output = project.run("icl", "solvers", "--dry-run", "--profile", folder, cores=None)
    assert "Device: cuda" in output
    rules = ("evaluate_estimators", "sample_gradients", "time_solvers")
    lines = [re.search(f"rule {name}:.*?resources: (.*?)\n", output, re.S)[1] for name in rules]
    return [dict(item.partition("=")[::2] for item in line.split(", ")) for line in lines]


def test_only_gpu_jobs_get_the_model_and_timing_jobs_keep_the_sites_flags(new_project, every_study):
    site = {"slurm_partition": "cpus", "slurm_extra": "'--reservation=mine'"}
    site |= {"gpu_partition": "gpus", "gpu_model": "a100", "gpu_qos": "fast"}
    card, cpu, timing = planned(new_project(every_study), "slurm", site)
    asked = ("slurm_partition", "gpu", "gpu_model", "qos", "slurm_extra")
    assert [card.get(name) for name in asked] == ["gpus", "1", "a100", "fast", "--reservation=mine"]
    assert [cpu.get(name) for name in asked] == ["cpus", None, None, None, "--reservation=mine"]
    assert shlex.split(timing["slurm_extra"]) == ["--reservation=mine", "--exclusive"]


def test_gres_takes_the_place_of_gpus(new_project, every_study):
    site = {"gpu_partition": "gpus", "gpu_gres": "'gpu:1'"}
    card, cpu, _ = planned(new_project(every_study), "slurm", site)
    assert (card["gres"], card.get("gpu"), cpu.get("gres")) == ("gpu:1", None, None)


def test_the_generic_profile_gives_each_kind_of_job_its_own_request(new_project, every_study):
    jobs = planned(new_project(every_study), "generic", {"gpu_queue": "gpus"})
    assert [(job["queue"], job["card"], job["placement"]) for job in jobs] == [
        ("gpus", ":ngpus=1", ""),
        ("workq", "", ""),
        ("workq", "", "-l place=excl"),
    ]


def full_transformer(new_project, profile, settings, *flags, **options):
    """What a dry run of the paper's two largest training jobs prints."""
    preset = yaml.safe_load(
        (Path(__file__).parents[2] / "presets/full-transformer.yaml").read_text()
    )
    preset["transformer"]["pool_sizes"] = [2]
    project = new_project(preset)
    place = "gpu_partition" if profile == "slurm" else "gpu_queue"
    folder = edit_profile(project, profile, {"default-resources": {place: "gpus", **settings}})
    return project.run("transformer", "-n", "--profile", folder, *flags, cores=None, **options)


def longest_request(output):
    return max(map(int, re.findall(r"[ ,]runtime=(\d+)", output)))


@pytest.mark.parametrize(
    ("profile", "settings", "limit"),
    [("slurm", {}, 1440), ("generic", {}, 1440), ("slurm", {"gpu_max_runtime": 240}, 240)],
)
def test_no_job_asks_for_more_time_than_the_profile_allows(new_project, profile, settings, limit):
    output = full_transformer(new_project, profile, settings)
    assert longest_request(output) == limit
    assert "--default-resources" not in output
    assert "cannot resume" not in output


def test_a_cut_to_a_job_that_cannot_resume_is_warned_of(new_project, tiny):
    project = new_project(tiny())
    folder = edit_profile(project, "slurm", {"default-resources": {"max_runtime": 10}})
    output = project.run("icl", "--dry-run", "--profile", folder, cores=None)
    assert output.count("max_runtime cuts that to 10. It cannot resume") == 1


def test_the_limit_can_be_lifted_and_must_be_in_minutes(new_project):
    assert longest_request(full_transformer(new_project, "slurm", {"max_runtime": "none"})) > 1440
    refusal = full_transformer(new_project, "slurm", {"max_runtime": "2d"}, fails=True)
    assert "max_runtime must be a number of minutes or none, not 2d" in refusal


def test_a_flag_that_drops_the_profiles_gpu_is_warned_of(new_project):
    output = full_transformer(new_project, "slurm", {}, "--default-resources", "disk_mb=5")
    assert "--default-resources replaces all the default-resources of the profile" in output


def test_training_whose_time_is_cut_is_submitted_again(new_project):
    training = {"steps": 30, "batch_size": 8, "snapshots": 3}
    section = {"pool_sizes": [2], "replicates": 1, "training": training}
    project = new_project({"studies": ["transformer"], "transformer": section})
    edit_profile(project, "generic", {"default-resources": {"max_runtime": 6}})
    with project.source("ridgelab/pipeline/step.py").open("a") as code:
        code.write(STOPPED_AT_THE_FIRST_SAVE)
    [checkpoint] = re.findall(r"output: (\S+\.pt)", project.run("transformer", "-n"))
    project.run(checkpoint, *GENERIC, **with_qsub(project))
    assert (project / "submitted").read_text().count("walltime=6:00") == 2
    assert "resuming after step 10" in (project / "job.log").read_text()


def test_queued_jobs_train_an_entry_whose_input_a_rule_makes(new_project):
    entry = {"name": "mine", "function": "net.py:Net", "inputs": ["width"], "train": {"steps": 3}}
    shifts = {"prompts": 8, "distributions": ["gaussian"], "estimators": [entry]}
    project = new_project({"shifts": shifts | {"setting": {"dim": 2, "points": 3}}})
    (project / "net.py").write_text("""
import torch

class Net(torch.nn.Linear):
    def __init__(self, dim, points, inputs):
        super().__init__(dim, int(inputs[0].read_text()))

    def forward(self, x, y):
        return super().forward(x).sum(2)
""")
    with (project / "Snakefile").open("a") as rules:
        rules.write('rule choose_width:\n    output: "width"\n    shell: "echo 4 > {output}"\n')
    project.run("summarise_shifts", *GENERIC, **with_qsub(project))
    assert (project / "submitted").read_text().count("walltime=") == 3
    assert len(project.table("shifts/mse_vs_k")) == 3
