# Conditions → tables. studies/solvers/grid.py lists the calls. A job that measures time runs alone.

from ridgelab.studies.solvers import grid

SWEEPS = SOLVERS.experiments(grid.sweeps)
CONVERGENCE = SOLVERS.experiments(grid.convergence)
CONVERGENCE_TIME = SOLVERS.experiments(grid.convergence_time)
RACE = SOLVERS.experiments(grid.race)

# Each figure's tables have their own rule and stamp, so that it asks only for what it draws.
SWEEPS_SUMMARY = SOLVERS.summary(grid.summary)
CONVERGENCE_SUMMARY = SOLVERS.summary(grid.convergence_summary, part="convergence")
RACE_SUMMARY = SOLVERS.summary(grid.race_summary, part="race")
GRADIENTS = SOLVERS.summary(grid.unbiased, part="unbiased")
DESCENT_PATHS = SOLVERS.summary(grid.paths, part="paths")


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
        SOLVERS.table("results/solvers/unbiased.csv"),
        provenance="results/solvers/provenance_unbiased.json",
    log:
        "logs/solvers/unbiased.log",
    benchmark:
        "logs/solvers/unbiased.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=GRADIENTS.call.mem_mb,
        runtime=GRADIENTS.call.minutes,
    params:
        command=GRADIENTS.command,
    shell:
        STEP


rule trace_paths:
    """Record each step of gradient descent and SGD on problems with two coefficients."""
    output:
        SOLVERS.table("results/solvers/paths.csv"),
        provenance="results/solvers/provenance_paths.json",
    log:
        "logs/solvers/paths.log",
    benchmark:
        "logs/solvers/paths.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=DESCENT_PATHS.call.mem_mb,
        runtime=DESCENT_PATHS.call.minutes,
    params:
        command=DESCENT_PATHS.command,
    shell:
        STEP


rule summarise_timings:
    """Work out the rate of work at each size of the sweeps, and fit their exponents."""
    input:
        sweeps=SWEEPS_SUMMARY.input("sweeps", "results/solvers/conditions/{key}/{name}.csv"),
    output:
        SOLVERS.table("results/solvers/timings.csv"),
        SOLVERS.table("results/solvers/exponents.csv"),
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
        command=SWEEPS_SUMMARY.command,
    shell:
        STEP


rule summarise_convergence:
    """Gather the curves of excess cost, and their times."""
    input:
        curves=CONVERGENCE_SUMMARY.input(
            "curves", "results/solvers/conditions/{key}/convergence_condition={name}.csv"
        ),
        times=CONVERGENCE_SUMMARY.input(
            "times", "results/solvers/conditions/{key}/convergence_time.csv"
        ),
    output:
        SOLVERS.table("results/solvers/convergence.csv"),
        SOLVERS.table("results/solvers/convergence_time.csv"),
        provenance="results/solvers/provenance_convergence.json",
    log:
        "logs/solvers/convergence_summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=CONVERGENCE_SUMMARY.command,
    shell:
        STEP


rule summarise_race:
    """Find the fastest solver in each cell, and those that tie with it."""
    input:
        race=RACE_SUMMARY.input("race", "results/solvers/conditions/{key}/race.csv"),
    output:
        SOLVERS.table("results/solvers/race.csv"),
        SOLVERS.table("results/solvers/fastest.csv"),
        provenance="results/solvers/provenance_race.json",
    log:
        "logs/solvers/race_summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=RACE_SUMMARY.command,
    shell:
        STEP


rule check_solver_claims:
    """Check the study's claims against its tables."""
    input:
        exponents="results/solvers/exponents.csv",
        curves="results/solvers/convergence.csv",
        unbiased="results/solvers/unbiased.csv",
    output:
        SOLVERS.table("results/solvers/claims.csv"),
    log:
        "logs/solvers/claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=call("studies.solvers.summary:check", fit=dict(CONFIG.solvers.fit)),
    shell:
        STEP


rule summarise_solvers:
    """Every table of the study, and no figure."""
    input:
        SOLVERS.tables,
