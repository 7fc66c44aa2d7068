# Each study's summary tables. They are committed, with the stamp that says what they came from.
for name, study in RUN.studies.items():

    rule:
        name:
            study.summary.rule
        input:
            study.summary.inputs,
        output:
            made=study.summary.path,
            tables=[
                report(file, category=name, subcategory="tables") for file in study.summary.files
            ],
            device=RUN.device_stamp(name),
            provenance=f"results/{name}/provenance.json",
        log:
            f"logs/{name}/summary.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=study.summary.mem_mb,
            runtime=study.summary.minutes,
        shell:
            COMMAND
