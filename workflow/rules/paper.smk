# The claims of all the studies in one table, and the paper.
for job in [RUN.claims, RUN.paper]:

    rule:
        name:
            job.rule
        input:
            job.inputs,
        output:
            made=job.path,
            file=report(job.files[0], category="paper"),
        log:
            f"logs/{job.rule}.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=job.mem_mb,
            runtime=job.minutes,
        shell:
            COMMAND
