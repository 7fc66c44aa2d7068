# Pools → conditions → tables, which figures.smk draws. studies/icl/grid.py lists each rule's calls.
#
# {name} tells a rule's jobs apart, as D8_M64 does. {key} is a hash of a job's code, arguments and
# input files, so a change to any of them is a file that is missing. Tables and figures have fixed
# names, and their key names a stamp instead. common.smk defines ICL, ENVIRONMENT and STEP.

from ridgelab.studies.icl import grid

POOLS = ICL.experiments(grid.pools)
CONDITIONS = ICL.experiments(grid.conditions)
ICL_SUMMARY = ICL.summary(grid.summary)


rule icl:
    """The in-context study: its pools, conditions, tables and figures."""
    input:
        ICL.everything,


rule sample_pools:
    """Draw the pools of M tasks from N(0, I)."""
    output:
        "results/icl/pools/{key}/{name}.npy",
    log:
        "logs/icl/pools/{key}/{name}.log",
    benchmark:
        "logs/icl/pools/{key}/{name}.tsv"
    priority: 10**6  # so that the longest conditions can start first
    localrule: all(pools.mem_mb < 1000 for pools in POOLS.calls)  # too quick to queue for
    conda:
        ENVIRONMENT
    threads: POOLS.threads
    resources:
        mem_mb=POOLS.mem_mb,
        runtime=POOLS.minutes,
    params:
        command=POOLS.command,
    shell:
        STEP


rule evaluate_estimators:
    """Score every estimator on the pools of one setting and M."""
    input:
        pools=CONDITIONS.input("pools", "results/icl/pools/{key}/{name}.npy"),
    output:
        "results/icl/conditions/{key}/{name}.csv",
    log:
        "logs/icl/conditions/{key}/{name}.log",
    benchmark:
        "logs/icl/conditions/{key}/{name}.tsv"
    priority: CONDITIONS.priority
    conda:
        ENVIRONMENT
    threads: CONDITIONS.threads
    resources:
        **CONDITIONS.hardware(),
        mem_mb=CONDITIONS.mem_mb,
        runtime=CONDITIONS.minutes,
    params:
        command=CONDITIONS.command,
    shell:
        STEP


rule summarise_icl:
    """Average the conditions over their pools, and check the study's claims."""
    input:
        conditions=ICL_SUMMARY.input("conditions", "results/icl/conditions/{key}/{name}.csv"),
    output:
        ICL.table("results/icl/mse_vs_k.csv"),
        ICL.table("results/icl/mse_vs_m.csv"),
        ICL.table("results/icl/claims.csv"),
        provenance="results/icl/provenance.json",
    log:
        "logs/icl/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=ICL_SUMMARY.command,
    shell:
        STEP
