import re

from ridgelab.run import WORKFLOW

ENVIRONMENT = str(WORKFLOW.parent / "envs" / "ridgelab.yaml")
COMMAND = '"$RIDGELAB_PYTHON" -u "$RIDGELAB_JOB" {output.made:q} {threads} 2>&1 | tee {log:q}'


def made_by(job):
    """Every target asks for the stamp as well: the files alone may be those of another config."""
    return [job.path, *job.files]


def study_files(name):
    """With the ignored files of the experiments, so that a fresh clone computes them."""
    study = RUN.studies[name]
    results = [made_by(job) for job in [study.summary, *RUN.drawings(name)]]
    records = [RUN.device_stamp(name), f"results/{name}/provenance.json"]
    return [job.path for job in study.experiments], results, records


def experiments_by_rule():
    rules = {}
    for study in RUN.studies.values():
        for job in study.experiments:
            rules.setdefault(job.rule, []).append(job)
    return rules


def of_job(value):
    """Make `value(job)` a function of a rule's wildcards."""
    return lambda wildcards: value(EXPERIMENTS[f"results/{wildcards.path}"])


def threads_of(job):
    # Locally a timing job takes every core, to run alone; a cluster gives it a node instead.
    on_cluster = workflow.remote_exec or workflow.non_local_exec
    return workflow.cores if job.timing and not on_cluster else job.threads


def cards_of(job):
    return int(job.device == "cuda")


def resources_of(jobs):
    resources = {
        "mem_mb": of_job(lambda job: job.mem_mb),
        "runtime": of_job(lambda job: job.minutes),
    }
    if jobs[0].timing:
        resources["slurm_extra"] = "--exclusive"
    if any(map(cards_of, jobs)):
        resources["gpu"] = of_job(cards_of)
        if partition := launch.profile_resource(workflow, "gpu_partition"):
            resources["slurm_partition"] = partition
    return resources
