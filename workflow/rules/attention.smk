# The study of linear attention: experiments → tables → figure.
# The layer is trained on a pool of M tasks, each a vector of D weights. Risk is the expected MSE.
# studies/attention/grid.py lists the jobs of each rule, and common.smk explains the names used here.

from ridgelab.studies.attention import grid

ATTENTION = CATALOGS["attention"]
ATTENTION_EXACT = ATTENTION.experiments(grid.exact)
ATTENTION_SAMPLED = ATTENTION.experiments(grid.sampled)
ATTENTION_GAP = ATTENTION.experiments(grid.gap)
ATTENTION_DESCENT = ATTENTION.experiments(grid.descent)
ATTENTION_SUMMARY = ATTENTION.summary(grid.summary)


rule attention:
    """Run the study of one layer of linear attention, and make its tables and figure."""
    input:
        ATTENTION.everything,


use rule step from BASE as compute_attention_risk with:
    """Compute the exact risks of linear attention and of ridge, at each M."""
    output:
        "results/attention/conditions/{key}/exact.csv",
    log:
        "logs/attention/conditions/{key}/exact.log",
    benchmark:
        "logs/attention/conditions/{key}/exact.tsv"
    resources:
        **ATTENTION_EXACT.resources(),
    params:
        **ATTENTION_EXACT.call("studies.attention.exact:against_pool_size"),


use rule step from BASE as sample_attention_risk with:
    """Score linear attention on sampled prompts, to check its exact risk."""
    output:
        "results/attention/conditions/{key}/sampled.csv",
    log:
        "logs/attention/conditions/{key}/sampled.log",
    benchmark:
        "logs/attention/conditions/{key}/sampled.tsv"
    priority: 1  # It loads torch and takes the longest, so it starts first.
    resources:
        **ATTENTION_SAMPLED.resources(),
    params:
        **ATTENTION_SAMPLED.call("studies.attention.sampled:against_pool_size"),


use rule step from BASE as compute_attention_gap with:
    """Compute the gap, the risk on Gaussian tasks minus that on the pool, for each D and M."""
    output:
        "results/attention/conditions/{key}/gap.csv",
    log:
        "logs/attention/conditions/{key}/gap.log",
    benchmark:
        "logs/attention/conditions/{key}/gap.tsv"
    resources:
        **ATTENTION_GAP.resources(),
    params:
        **ATTENTION_GAP.call("studies.attention.exact:against_tasks"),


use rule step from BASE as fit_attention with:
    """Fit the layer to each number of training prompts."""
    output:
        "results/attention/conditions/{key}/descent.csv",
    log:
        "logs/attention/conditions/{key}/descent.log",
    benchmark:
        "logs/attention/conditions/{key}/descent.tsv"
    resources:
        **ATTENTION_DESCENT.resources(),
    params:
        **ATTENTION_DESCENT.call("studies.attention.descent:against_prompts"),


use rule step from BASE as summarise_attention with:
    """Compare the experiments with the large-D theory, and check the claims."""
    input:
        exact=ATTENTION_SUMMARY.input("exact", "results/attention/conditions/{key}/exact.csv"),
        sampled=ATTENTION_SUMMARY.input("sampled", "results/attention/conditions/{key}/sampled.csv"),
        gap=ATTENTION_SUMMARY.input("gap", "results/attention/conditions/{key}/gap.csv"),
        descent=ATTENTION_SUMMARY.input("descent", "results/attention/conditions/{key}/descent.csv"),
    output:
        ATTENTION.table("results/attention/risk.csv"),
        ATTENTION.table("results/attention/sampled.csv"),
        ATTENTION.table("results/attention/gap.csv"),
        ATTENTION.table("results/attention/distance.csv"),
        ATTENTION.table("results/attention/descent.csv"),
        ATTENTION.table("results/attention/theory.csv"),
        ATTENTION.table("results/attention/claims.csv"),
        provenance="results/attention/provenance.json",
    log:
        "logs/attention/summary.log",
    localrule: True
    params:
        **ATTENTION_SUMMARY.call("studies.attention.summary:summarise"),


use rule step from BASE as plot_attention with:
    """Plot linear attention's risk against M, its gap against M / D, and its double descent."""
    input:
        risk="results/attention/risk.csv",
        gap="results/attention/gap.csv",
        descent="results/attention/descent.csv",
        theory="results/attention/theory.csv",
    output:
        ATTENTION.figure("figures/attention"),
    log:
        "logs/attention/attention.log",
    localrule: True
    params:
        **draw("studies.attention.figures:overview"),
