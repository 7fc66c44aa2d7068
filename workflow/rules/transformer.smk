# The transformer study: checkpoints and pools (from icl.smk) → conditions → tables → figures.
# A model trains on a pool of M tasks (weight vectors); the size "gaussian" means a new task for
# each prompt. Its checkpoint holds snapshots: the weights at several steps. Replicates repeat a
# training with other seeds. A condition is a file of scores. dMMSE is the best predictor on the
# pool, and Δ is the mean squared difference between two predictors.
# studies/transformer/grid.py lists the jobs of each rule, and common.smk explains the names used here.

from ridgelab.studies.transformer import grid

TRANSFORMER = CATALOGS["transformer"]
CHECKPOINTS = TRANSFORMER.experiments(grid.checkpoints)
SCORES = TRANSFORMER.experiments(grid.scores)
PATHS = TRANSFORMER.experiments(grid.paths)
TRANSFORMER_SUMMARY = TRANSFORMER.summary(grid.summary)


rule transformer:
    """Run the transformer study, and make its checkpoints, tables and figures."""
    input:
        TRANSFORMER.everything,


use rule step from BASE as train_transformer with:
    """Train one model, resuming an interrupted run if there is one."""
    output:
        "results/transformer/checkpoints/{key}/{name}.pt",
    log:
        "logs/transformer/checkpoints/{key}/{name}.log",
    benchmark:
        "logs/transformer/checkpoints/{key}/{name}.tsv"
    priority: CHECKPOINTS.priority
    retries: CHECKPOINTS.retries
    threads: CHECKPOINTS.threads
    resources:
        **CHECKPOINTS.resources(),
    params:
        **CHECKPOINTS.call("studies.transformer.train:train"),


use rule step from BASE as score_transformer with:
    """Score every snapshot of a model's replicates, beside ridge and dMMSE."""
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
    threads: SCORES.threads
    resources:
        **SCORES.resources(),
    params:
        **SCORES.call("studies.transformer.score:over_training"),


use rule step from BASE as score_paths with:
    """Score a trained model on paths: interpolations between two tasks of its pool."""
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
    threads: PATHS.threads
    resources:
        **PATHS.resources(),
    params:
        **PATHS.call("studies.transformer.score:along_paths"),


use rule step from BASE as summarise_transformer with:
    """Tabulate scores, find the M at which models turn from dMMSE to ridge, and check claims."""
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
    params:
        **TRANSFORMER_SUMMARY.call("studies.transformer.summary:summarise"),


use rule step from BASE as plot_transformer_mse_vs_m with:
    """Plot the transformer's MSE and Δ against M, and mark where it turns from dMMSE to ridge."""
    input:
        table="results/transformer/mse_vs_m.csv",
        threshold="results/transformer/threshold.csv",
    output:
        TRANSFORMER.figure("figures/transformer_mse_vs_m"),
    log:
        "logs/transformer/transformer_mse_vs_m.log",
    localrule: True
    params:
        **draw("studies.transformer.figures:mse_vs_m"),


use rule step from BASE as plot_transformer_training with:
    """Plot the transformer's Δ to ridge and to dMMSE against the training step."""
    input:
        table="results/transformer/training.csv",
    output:
        TRANSFORMER.figure("figures/transformer_training"),
    log:
        "logs/transformer/transformer_training.log",
    localrule: True
    params:
        **draw("studies.transformer.figures:training"),


TRANSFORMER.sometimes_makes("figures/transformer_(dmmse_weight|paths)")

if CONFIG.transformer.pool_sizes != ["gaussian"]:

    use rule step from BASE as plot_transformer_dmmse_weight with:
        """Plot dMMSE's weight in the blend of ridge and dMMSE that is nearest to the model."""
        input:
            table="results/transformer/training.csv",
        output:
            TRANSFORMER.figure("figures/transformer_dmmse_weight"),
        log:
            "logs/transformer/transformer_dmmse_weight.log",
        localrule: True
        params:
            **draw("studies.transformer.figures:dmmse_weight"),


if PATHS.calls:

    use rule step from BASE as plot_transformer_paths with:
        """Plot the MSE on tasks interpolated between two tasks of the pool."""
        input:
            table="results/transformer/paths.csv",
        output:
            TRANSFORMER.figure("figures/transformer_paths"),
        log:
            "logs/transformer/transformer_paths.log",
        localrule: True
        params:
            **draw("studies.transformer.figures:paths"),
