# Conditions → tables, as in icl.smk. studies/shifts/grid.py lists each rule's calls.

from ridgelab.studies.shifts import grid

SHIFT_CONDITIONS = SHIFTS.experiments(grid.conditions)
SHIFTS_SUMMARY = SHIFTS.summary(grid.summary)


rule shifts:
    """The study of shifted inputs and other tasks: its conditions, tables and figure."""
    input:
        SHIFTS.everything,


rule evaluate_on_distribution:
    """Score every estimator on one distribution, beside its Bayes predictor."""
    output:
        "results/shifts/conditions/{key}/{name}.csv",
    log:
        "logs/shifts/conditions/{key}/{name}.log",
    benchmark:
        "logs/shifts/conditions/{key}/{name}.tsv"
    priority: SHIFT_CONDITIONS.priority
    conda:
        ENVIRONMENT
    threads: SHIFT_CONDITIONS.threads
    resources:
        **SHIFT_CONDITIONS.hardware(),
        mem_mb=SHIFT_CONDITIONS.mem_mb,
        runtime=SHIFT_CONDITIONS.minutes,
    params:
        command=SHIFT_CONDITIONS.command,
    shell:
        STEP


rule summarise_shifts:
    """Join the conditions, say what the Bayes predictor is on each, and check the claims."""
    input:
        conditions=SHIFTS_SUMMARY.input("conditions", "results/shifts/conditions/{key}/{name}.csv"),
    output:
        SHIFTS.table("results/shifts/mse_vs_k.csv"),
        SHIFTS.table("results/shifts/distributions.csv"),
        SHIFTS.table("results/shifts/claims.csv"),
        provenance="results/shifts/provenance.json",
    log:
        "logs/shifts/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=SHIFTS_SUMMARY.command,
    shell:
        STEP
