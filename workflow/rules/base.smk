# Every rule that runs a job inherits from this rule. It is in a module of its own, so that it is
# not itself a target, and so that a user's workflow can import any subset of ridgelab's rules.

from ridgelab.run import WORKFLOW


rule step:
    """Call one Python function, through step.py. `snakemake -np` prints the whole command."""
    conda:
        str(WORKFLOW.parent / "envs" / "ridgelab.yaml")
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    shell:
        "{params.step} {params.function}@{params.code_hash} {params.arguments}"
        " --threads {threads} --log {log:q}"
