# Pools, checkpoints and per-condition CSVs: a rule for each kind, and a job for each file.
EXPERIMENTS = {job.path: job for study in RUN.studies.values() for job in study.experiments}

for name, jobs in experiments_by_rule().items():

    rule:
        name:
            name
        input:
            of_job(lambda job: job.inputs),
        output:
            made="results/{path}",
        log:
            "logs/{path}.log",
        wildcard_constraints:
            path="|".join(re.escape(job.path.removeprefix("results/")) for job in jobs),
        priority: of_job(cards_of)  # or jobs on the CPU could take every core, and idle the card
        localrule: all(job.local for job in jobs)
        conda:
            ENVIRONMENT
        threads: of_job(threads_of)
        resources:
            **resources_of(jobs),
        shell:
            COMMAND
