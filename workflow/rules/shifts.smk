# The study of distribution shifts: conditions → tables → figure.
# A condition scores every estimator on one distribution of prompts. The Bayes predictor is the best
# possible one there. A claim is a statement of theory that is tested on the scores.
# studies/shifts/grid.py lists the jobs of each rule, and common.smk explains the names used here.

from ridgelab.studies.shifts import grid

SHIFTS = CATALOGS["shifts"]
SHIFT_CONDITIONS = SHIFTS.experiments(grid.conditions)
SHIFTS_SUMMARY = SHIFTS.summary(grid.summary)


rule shifts:
    """Run the study of shifted inputs and other priors, and make its tables and figure."""
    input:
        SHIFTS.everything,


use rule step from BASE as evaluate_on_distribution with:
    """Score every estimator on one distribution, beside its Bayes predictor."""
    output:
        "results/shifts/conditions/{key}/{name}.csv",
    log:
        "logs/shifts/conditions/{key}/{name}.log",
    benchmark:
        "logs/shifts/conditions/{key}/{name}.tsv"
    priority: SHIFT_CONDITIONS.priority
    threads: SHIFT_CONDITIONS.threads
    resources:
        **SHIFT_CONDITIONS.resources(),
    params:
        **SHIFT_CONDITIONS.call("studies.shifts.condition:evaluate_condition"),


use rule step from BASE as summarise_shifts with:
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
    params:
        **SHIFTS_SUMMARY.call("studies.shifts.summary:summarise"),


BAYES_NAME = next((e.name for e in CONFIG.shifts.estimators if e.built_in == "bayes"), None)


use rule step from BASE as plot_shifts_mse_vs_k with:
    """Plot each estimator's MSE against the number of examples, K, on each distribution."""
    input:
        table="results/shifts/mse_vs_k.csv",
    output:
        SHIFTS.figure("figures/shifts_mse_vs_k"),
    log:
        "logs/shifts/shifts_mse_vs_k.log",
    localrule: True
    params:
        **draw("studies.shifts.figures:mse_vs_k", bayes=BAYES_NAME),
