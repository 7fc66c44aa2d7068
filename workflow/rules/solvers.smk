# Conditions → tables. studies/solvers/grid.py lists the calls. A job that measures time runs alone.

from ridgelab.studies.solvers import grid

SWEEPS = SOLVERS.experiments(grid.sweeps)
CONVERGENCE = SOLVERS.experiments(grid.convergence)
CONVERGENCE_TIME = SOLVERS.experiments(grid.convergence_time)
RACE = SOLVERS.experiments(grid.race)
GRADIENTS = SOLVERS.experiments(grid.unbiased)
SOLVERS_SUMMARY = SOLVERS.summary(grid.summary)


rule solvers:
    """The solver study: its conditions, tables and figures."""
    input:
        SOLVERS.everything,


rule time_solvers:
    """Time some stages of some solvers while one of n, d and k grows."""
    output:
        "results/solvers/conditions/{key}/{name}.csv",
    log:
        "logs/solvers/conditions/{key}/{name}.log",
    benchmark:
        "logs/solvers/conditions/{key}/{name}.tsv"
    wildcard_constraints:
        name=".+_vs_[ndk]",
    conda:
        ENVIRONMENT
    threads: SWEEPS.threads_to_run_alone
    resources:
        **SWEEPS.hardware(timing=True),
        mem_mb=SWEEPS.mem_mb,
        runtime=SWEEPS.minutes,
    params:
        command=SWEEPS.command,
    shell:
        STEP


rule trace_convergence:
    """Follow the excess cost of gradient descent and SGD, at one condition number."""
    output:
        "results/solvers/conditions/{key}/convergence_condition={name}.csv",
    log:
        "logs/solvers/conditions/{key}/convergence_condition={name}.log",
    benchmark:
        "logs/solvers/conditions/{key}/convergence_condition={name}.tsv"
    conda:
        ENVIRONMENT
    threads: CONVERGENCE.threads
    resources:
        mem_mb=CONVERGENCE.mem_mb,
        runtime=CONVERGENCE.minutes,
    params:
        command=CONVERGENCE.command,
    shell:
        STEP


rule time_convergence:
    """Time those runs, beside a direct solve."""
    output:
        "results/solvers/conditions/{key}/convergence_time.csv",
    log:
        "logs/solvers/conditions/{key}/convergence_time.log",
    benchmark:
        "logs/solvers/conditions/{key}/convergence_time.tsv"
    conda:
        ENVIRONMENT
    threads: CONVERGENCE_TIME.threads_to_run_alone
    resources:
        **CONVERGENCE_TIME.hardware(timing=True),
        mem_mb=CONVERGENCE_TIME.mem_mb,
        runtime=CONVERGENCE_TIME.minutes,
    params:
        command=CONVERGENCE_TIME.command,
    shell:
        STEP


rule race_solvers:
    """Time each solver to a given accuracy, in every cell of a grid of n and d."""
    output:
        "results/solvers/conditions/{key}/race.csv",
    log:
        "logs/solvers/conditions/{key}/race.log",
    benchmark:
        "logs/solvers/conditions/{key}/race.tsv"
    conda:
        ENVIRONMENT
    threads: RACE.threads_to_run_alone
    resources:
        **RACE.hardware(timing=True),
        mem_mb=RACE.mem_mb,
        runtime=RACE.minutes,
    params:
        command=RACE.command,
    shell:
        STEP


rule sample_gradients:
    """Compare means of SGD's sampled gradients with the full gradient."""
    output:
        "results/solvers/conditions/{key}/unbiased.csv",
    log:
        "logs/solvers/conditions/{key}/unbiased.log",
    benchmark:
        "logs/solvers/conditions/{key}/unbiased.tsv"
    conda:
        ENVIRONMENT
    threads: GRADIENTS.threads
    resources:
        mem_mb=GRADIENTS.mem_mb,
        runtime=GRADIENTS.minutes,
    params:
        command=GRADIENTS.command,
    shell:
        STEP


rule summarise_solvers:
    """Fit the exponents, find each cell's fastest solver, and check the study's claims."""
    input:
        sweeps=SOLVERS_SUMMARY.input("sweeps", "results/solvers/conditions/{key}/{name}.csv"),
        convergence=SOLVERS_SUMMARY.input(
            "convergence", "results/solvers/conditions/{key}/convergence_condition={name}.csv"
        ),
        convergence_time=SOLVERS_SUMMARY.input(
            "convergence_time", "results/solvers/conditions/{key}/convergence_time.csv"
        ),
        race=SOLVERS_SUMMARY.input("race", "results/solvers/conditions/{key}/race.csv"),
        unbiased=SOLVERS_SUMMARY.input("unbiased", "results/solvers/conditions/{key}/unbiased.csv"),
    output:
        SOLVERS.table("results/solvers/timings.csv"),
        SOLVERS.table("results/solvers/exponents.csv"),
        SOLVERS.table("results/solvers/convergence.csv"),
        SOLVERS.table("results/solvers/convergence_time.csv"),
        SOLVERS.table("results/solvers/race.csv"),
        SOLVERS.table("results/solvers/fastest.csv"),
        SOLVERS.table("results/solvers/unbiased.csv"),
        SOLVERS.table("results/solvers/claims.csv"),
        provenance="results/solvers/provenance.json",
    log:
        "logs/solvers/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=SOLVERS_SUMMARY.command,
    shell:
        STEP
