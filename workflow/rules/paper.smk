# Tables and figures → the claims of all the studies, and the paper.

from ridgelab.pipeline.paper import Typesetting, inform_captions

PAPER_INPUTS = ["results/claims.csv"]
PAPER_INPUTS += [path for study in CHOSEN_STUDIES for path in study.tables + study.figures]
TYPESETTING = Typesetting(RUN, ALL_STUDIES, PAPER_INPUTS)

inform_captions(RUN, ALL_STUDIES)


rule join_claims:
    """Put the claims of the config's studies in one table."""
    input:
        **{study: f"results/{study}/claims.csv" for study in CONFIG.studies},
    output:
        report("results/claims.csv", category="paper"),
    log:
        "logs/join_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=call("studies.claims:join"),
    shell:
        STEP


rule typeset_paper:
    """Typeset the paper, whose text reads its numbers from the tables, and list those for LaTeX."""
    input:
        TYPESETTING.made_for_sections,
        results=PAPER_INPUTS,
    output:
        report("results/paper.pdf", category="paper"),
        report("results/numbers.tex", category="paper"),
    log:
        "logs/typeset_paper.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=TYPESETTING.command,
    shell:
        STEP
