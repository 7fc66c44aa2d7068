# Figures read summary tables alone.
for name, study in RUN.studies.items():
    for figure, job in zip(study.figures, RUN.drawings(name)):

        rule:
            name:
                job.rule
            input:
                job.inputs,
            output:
                made=job.path,
                png=report(
                    job.files[0],
                    caption=f"../report/{figure.caption or figure.name}.rst",
                    category=name,
                    subcategory="figures",
                    labels={"figure": figure.name, "tables": ", ".join(figure.tables)},
                ),
                pdf=job.files[1],
            log:
                f"logs/{name}/{figure.name}.log",
            localrule: True
            conda:
                ENVIRONMENT
            threads: 1
            resources:
                mem_mb=job.mem_mb,
                runtime=job.minutes,
            shell:
                COMMAND
