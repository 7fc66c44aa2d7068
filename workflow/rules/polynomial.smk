# Conditions → tables. studies/polynomial/grid.py lists the calls.

import re

from ridgelab.names import for_path
from ridgelab.studies.polynomial import grid

CURVES = POLYNOMIAL.experiments(grid.curves)
DEGREE_SWEEPS = POLYNOMIAL.experiments(grid.sweeps)
SURFACES = POLYNOMIAL.experiments(grid.surfaces)
COEFFICIENTS = POLYNOMIAL.experiments(grid.coefficients)
DIGITS = POLYNOMIAL.experiments(grid.digits)
TABLE_FITS = POLYNOMIAL.experiments(grid.table_fits)
TABLE_PREDICTIONS = POLYNOMIAL.experiments(grid.table_predictions)
POLYNOMIAL_SUMMARY = POLYNOMIAL.summary(grid.summary)
TABLE_NAMES = [for_path(own.name) for own in CONFIG.polynomial.tables]


rule polynomial:
    """The polynomial study: its conditions, tables and figures."""
    input:
        POLYNOMIAL.everything,


rule fit_curves:
    """Fit a few degrees to one sample of the function."""
    output:
        "results/polynomial/conditions/{key}/curves.csv",
    log:
        "logs/polynomial/conditions/{key}/curves.log",
    benchmark:
        "logs/polynomial/conditions/{key}/curves.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: CURVES.threads
    resources:
        mem_mb=CURVES.mem_mb,
        runtime=CURVES.minutes,
    params:
        command=CURVES.command,
    shell:
        STEP


rule sweep_degrees:
    """Split the test error into bias, variance and noise at each degree, for one penalty."""
    output:
        "results/polynomial/conditions/{key}/penalty={name}.csv",
    log:
        "logs/polynomial/conditions/{key}/penalty={name}.log",
    benchmark:
        "logs/polynomial/conditions/{key}/penalty={name}.tsv"
    conda:
        ENVIRONMENT
    threads: DEGREE_SWEEPS.threads
    resources:
        mem_mb=DEGREE_SWEEPS.mem_mb,
        runtime=DEGREE_SWEEPS.minutes,
    params:
        command=DEGREE_SWEEPS.command,
    shell:
        STEP


rule fit_surfaces:
    """Fit a plane and a quadratic to one sample in two variables."""
    output:
        "results/polynomial/conditions/{key}/surfaces.csv",
    log:
        "logs/polynomial/conditions/{key}/surfaces.log",
    benchmark:
        "logs/polynomial/conditions/{key}/surfaces.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: SURFACES.threads
    resources:
        mem_mb=SURFACES.mem_mb,
        runtime=SURFACES.minutes,
    params:
        command=SURFACES.command,
    shell:
        STEP


rule recover_coefficients:
    """Count how often the intervals cover a known quadratic's coefficients."""
    output:
        "results/polynomial/conditions/{key}/coefficients.csv",
    log:
        "logs/polynomial/conditions/{key}/coefficients.log",
    benchmark:
        "logs/polynomial/conditions/{key}/coefficients.tsv"
    conda:
        ENVIRONMENT
    threads: COEFFICIENTS.threads
    resources:
        mem_mb=COEFFICIENTS.mem_mb,
        runtime=COEFFICIENTS.minutes,
    params:
        command=COEFFICIENTS.command,
    shell:
        STEP


rule count_digits:
    """Count each method's correct digits, against exact arithmetic."""
    output:
        "results/polynomial/conditions/{key}/digits.csv",
    log:
        "logs/polynomial/conditions/{key}/digits.log",
    benchmark:
        "logs/polynomial/conditions/{key}/digits.tsv"
    conda:
        ENVIRONMENT
    threads: DIGITS.threads
    resources:
        mem_mb=DIGITS.mem_mb,
        runtime=DIGITS.minutes,
    params:
        command=DIGITS.command,
    shell:
        STEP


rule fit_degrees:
    """Fit and cross-validate each degree on one of the user's tables."""
    output:
        "results/polynomial/conditions/{key}/table={name}.csv",
    log:
        "logs/polynomial/conditions/{key}/table={name}.log",
    benchmark:
        "logs/polynomial/conditions/{key}/table={name}.tsv"
    wildcard_constraints:
        name="[^,]+",
    conda:
        ENVIRONMENT
    threads: TABLE_FITS.threads
    resources:
        mem_mb=TABLE_FITS.mem_mb,
        runtime=TABLE_FITS.minutes,
    params:
        command=TABLE_FITS.command,
    shell:
        STEP


rule predict_rows:
    """Predict that table's rows at the chosen degree."""
    input:
        fits=TABLE_PREDICTIONS.input("fits", "results/polynomial/conditions/{key}/table={name}.csv"),
    output:
        "results/polynomial/conditions/{key}/table={name},fitted.csv",
    log:
        "logs/polynomial/conditions/{key}/table={name},fitted.log",
    benchmark:
        "logs/polynomial/conditions/{key}/table={name},fitted.tsv"
    conda:
        ENVIRONMENT
    threads: TABLE_PREDICTIONS.threads
    resources:
        mem_mb=TABLE_PREDICTIONS.mem_mb,
        runtime=TABLE_PREDICTIONS.minutes,
    params:
        command=TABLE_PREDICTIONS.command,
    shell:
        STEP


rule summarise_polynomial:
    """Gather the conditions, and check the study's claims."""
    input:
        curves=POLYNOMIAL_SUMMARY.input("curves", "results/polynomial/conditions/{key}/curves.csv"),
        sweeps=POLYNOMIAL_SUMMARY.input(
            "sweeps", "results/polynomial/conditions/{key}/penalty={name}.csv"
        ),
        surfaces=POLYNOMIAL_SUMMARY.input(
            "surfaces", "results/polynomial/conditions/{key}/surfaces.csv"
        ),
        coefficients=POLYNOMIAL_SUMMARY.input(
            "coefficients", "results/polynomial/conditions/{key}/coefficients.csv"
        ),
        digits=POLYNOMIAL_SUMMARY.input("digits", "results/polynomial/conditions/{key}/digits.csv"),
        table_fits=POLYNOMIAL_SUMMARY.input(
            "table_fits", "results/polynomial/conditions/{key}/table={name}.csv"
        ),
        table_predictions=POLYNOMIAL_SUMMARY.input(
            "table_predictions", "results/polynomial/conditions/{key}/table={name},fitted.csv"
        ),
    output:
        POLYNOMIAL.table("results/polynomial/curves.csv"),
        POLYNOMIAL.table("results/polynomial/mse_vs_degree.csv"),
        POLYNOMIAL.table("results/polynomial/surfaces.csv"),
        POLYNOMIAL.table("results/polynomial/coefficients.csv"),
        POLYNOMIAL.table("results/polynomial/digits.csv"),
        POLYNOMIAL.table("results/polynomial/tables.csv"),
        POLYNOMIAL.table("results/polynomial/claims.csv"),
        [
            POLYNOMIAL.table(f"results/polynomial/table_{name}_{part}.csv")
            for name in TABLE_NAMES
            for part in ("fitted", "degrees", "coefficients")
        ],
        provenance="results/polynomial/provenance.json",
    log:
        "logs/polynomial/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=POLYNOMIAL_SUMMARY.command,
    shell:
        STEP


LISTED_TABLES = "|".join(map(re.escape, TABLE_NAMES))


rule refuse_unlisted_table:
    """Keep a user's rule from reading the old fit to a table that has left the config."""
    input:
        POLYNOMIAL.refuse_unlisted,
    output:
        "results/polynomial/table_{name}_{part,fitted|degrees|coefficients}.csv",
    wildcard_constraints:
        name=rf"(?!(?:{LISTED_TABLES})_[a-z]+\.csv$).+",
