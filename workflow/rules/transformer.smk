# Pools (icl.smk) → checkpoints → conditions → tables. studies/transformer/grid.py lists the calls.

from ridgelab.studies.transformer import grid

CHECKPOINTS = TRANSFORMER.experiments(grid.checkpoints)
SCORES = TRANSFORMER.experiments(grid.scores)
PATHS = TRANSFORMER.experiments(grid.paths)
TRANSFORMER_SUMMARY = TRANSFORMER.summary(grid.summary)


rule transformer:
    """The transformer study: its checkpoints, conditions, tables and figures."""
    input:
        TRANSFORMER.everything,


rule train_transformer:
    """Train one model, going on from its last save if there is one."""
    input:
        pools=CHECKPOINTS.input("pools", "results/icl/pools/{key}/{name}.npy"),
    output:
        "results/transformer/checkpoints/{key}/{name}.pt",
    log:
        "logs/transformer/checkpoints/{key}/{name}.log",
    benchmark:
        "logs/transformer/checkpoints/{key}/{name}.tsv"
    priority: CHECKPOINTS.priority
    retries: CHECKPOINTS.retries
    conda:
        ENVIRONMENT
    threads: CHECKPOINTS.threads
    resources:
        **CHECKPOINTS.hardware(),
        mem_mb=CHECKPOINTS.mem_mb,
        runtime=CHECKPOINTS.minutes,
    params:
        command=CHECKPOINTS.command,
    shell:
        STEP


rule score_transformer:
    """Score each snapshot of a model's replicates, beside ridge and dMMSE."""
    input:
        pools=SCORES.input("pools", "results/icl/pools/{key}/{name}.npy"),
        checkpoints=SCORES.input("checkpoints", "results/transformer/checkpoints/{key}/{name}.pt"),
    output:
        "results/transformer/conditions/{key}/{name}.csv",
    log:
        "logs/transformer/conditions/{key}/{name}.log",
    benchmark:
        "logs/transformer/conditions/{key}/{name}.tsv"
    wildcard_constraints:
        name=r".+(?<!_paths)",
    priority: SCORES.priority
    conda:
        ENVIRONMENT
    threads: SCORES.threads
    resources:
        **SCORES.hardware(),
        mem_mb=SCORES.mem_mb,
        runtime=SCORES.minutes,
    params:
        command=SCORES.command,
    shell:
        STEP


rule score_paths:
    """Score a trained model on tasks that lie between two of its pool's."""
    input:
        pools=PATHS.input("pools", "results/icl/pools/{key}/{name}.npy"),
        checkpoints=PATHS.input("checkpoints", "results/transformer/checkpoints/{key}/{name}.pt"),
    output:
        "results/transformer/conditions/{key}/{name}_paths.csv",
    log:
        "logs/transformer/conditions/{key}/{name}_paths.log",
    benchmark:
        "logs/transformer/conditions/{key}/{name}_paths.tsv"
    priority: PATHS.priority
    conda:
        ENVIRONMENT
    threads: PATHS.threads
    resources:
        **PATHS.hardware(),
        mem_mb=PATHS.mem_mb,
        runtime=PATHS.minutes,
    params:
        command=PATHS.command,
    shell:
        STEP


rule summarise_transformer:
    """Gather the scores, find the thresholds, and check the study's claims."""
    input:
        scores=TRANSFORMER_SUMMARY.input(
            "scores", "results/transformer/conditions/{key}/{name}.csv"
        ),
        paths=TRANSFORMER_SUMMARY.input(
            "paths", "results/transformer/conditions/{key}/{name}_paths.csv"
        ),
    output:
        TRANSFORMER.table("results/transformer/mse_vs_k.csv"),
        TRANSFORMER.table("results/transformer/mse_vs_m.csv"),
        TRANSFORMER.table("results/transformer/training.csv"),
        TRANSFORMER.table("results/transformer/paths.csv"),
        TRANSFORMER.table("results/transformer/threshold.csv"),
        TRANSFORMER.table("results/transformer/claims.csv"),
        provenance="results/transformer/provenance.json",
    log:
        "logs/transformer/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=TRANSFORMER_SUMMARY.command,
    shell:
        STEP
