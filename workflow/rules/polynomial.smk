# The polynomial study: conditions → tables → figures.
# studies/polynomial/grid.py lists the jobs of each rule, and common.smk explains the names used here.

import re

from ridgelab.names import for_path
from ridgelab.studies.polynomial import grid

POLYNOMIAL = CATALOGS["polynomial"]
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
    """Run the polynomial study's experiments, and make its tables and figures."""
    input:
        POLYNOMIAL.everything,


use rule step from BASE as fit_curves with:
    """Fit a few degrees to one sample of the function."""
    output:
        "results/polynomial/conditions/{key}/curves.csv",
    log:
        "logs/polynomial/conditions/{key}/curves.log",
    benchmark:
        "logs/polynomial/conditions/{key}/curves.tsv"
    localrule: True
    resources:
        **CURVES.resources(),
    params:
        **CURVES.call("studies.polynomial.one_variable:fit_curves"),


use rule step from BASE as sweep_degrees with:
    """Split the test error into bias, variance and noise at each degree, for one ridge penalty."""
    output:
        "results/polynomial/conditions/{key}/penalty={name}.csv",
    log:
        "logs/polynomial/conditions/{key}/penalty={name}.log",
    benchmark:
        "logs/polynomial/conditions/{key}/penalty={name}.tsv"
    resources:
        **DEGREE_SWEEPS.resources(),
    params:
        **DEGREE_SWEEPS.call("studies.polynomial.one_variable:sweep_degrees"),


use rule step from BASE as fit_surfaces with:
    """Fit a plane and a quadratic to one sample in two variables."""
    output:
        "results/polynomial/conditions/{key}/surfaces.csv",
    log:
        "logs/polynomial/conditions/{key}/surfaces.log",
    benchmark:
        "logs/polynomial/conditions/{key}/surfaces.tsv"
    localrule: True
    resources:
        **SURFACES.resources(),
    params:
        **SURFACES.call("studies.polynomial.surface:fit_surfaces"),


use rule step from BASE as recover_coefficients with:
    """Count how often the intervals cover a known quadratic's coefficients."""
    output:
        "results/polynomial/conditions/{key}/coefficients.csv",
    log:
        "logs/polynomial/conditions/{key}/coefficients.log",
    benchmark:
        "logs/polynomial/conditions/{key}/coefficients.tsv"
    resources:
        **COEFFICIENTS.resources(),
    params:
        **COEFFICIENTS.call("studies.polynomial.surface:recover_coefficients"),


use rule step from BASE as count_digits with:
    """Count each method's correct digits, against exact arithmetic."""
    output:
        "results/polynomial/conditions/{key}/digits.csv",
    log:
        "logs/polynomial/conditions/{key}/digits.log",
    benchmark:
        "logs/polynomial/conditions/{key}/digits.tsv"
    resources:
        **DIGITS.resources(),
    params:
        **DIGITS.call("studies.polynomial.digits:count_digits"),


use rule step from BASE as fit_degrees with:
    """Fit and cross-validate each degree on one of the user's tables."""
    output:
        "results/polynomial/conditions/{key}/table={name}.csv",
    log:
        "logs/polynomial/conditions/{key}/table={name}.log",
    benchmark:
        "logs/polynomial/conditions/{key}/table={name}.tsv"
    wildcard_constraints:
        name="[^,]+",
    resources:
        **TABLE_FITS.resources(),
    params:
        **TABLE_FITS.call("studies.polynomial.tables:fit_degrees"),


use rule step from BASE as predict_rows with:
    """Predict the rows of a user's table, at the degree that fit_degrees chose."""
    input:
        fits=TABLE_PREDICTIONS.input("fits", "results/polynomial/conditions/{key}/table={name}.csv"),
    output:
        "results/polynomial/conditions/{key}/table={name},fitted.csv",
    log:
        "logs/polynomial/conditions/{key}/table={name},fitted.log",
    benchmark:
        "logs/polynomial/conditions/{key}/table={name},fitted.tsv"
    resources:
        **TABLE_PREDICTIONS.resources(),
    params:
        **TABLE_PREDICTIONS.call("studies.polynomial.tables:predict_rows"),


use rule step from BASE as summarise_polynomial with:
    """Gather the experiments' results into tables, and check the study's claims."""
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
    params:
        **POLYNOMIAL_SUMMARY.call("studies.polynomial.summary:summarise"),


POLYNOMIAL.sometimes_makes("results/polynomial/table_.+_(fitted|degrees|coefficients)")
POLYNOMIAL.sometimes_makes("figures/polynomial_table_.+")


use rule step from BASE as plot_polynomial_curves with:
    """Plot the fits of a few degrees to one sample."""
    input:
        curves="results/polynomial/curves.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_curves"),
    log:
        "logs/polynomial/polynomial_curves.log",
    localrule: True
    params:
        **draw("studies.polynomial.figures:plot_curves"),


use rule step from BASE as plot_polynomial_degree with:
    """Plot bias, variance and error against the degree."""
    input:
        errors="results/polynomial/mse_vs_degree.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_degree"),
    log:
        "logs/polynomial/polynomial_degree.log",
    localrule: True
    params:
        **draw("studies.polynomial.figures:plot_degree"),


use rule step from BASE as plot_polynomial_surface with:
    """Plot the fitted surfaces, and their coefficients' intervals."""
    input:
        surfaces="results/polynomial/surfaces.csv",
        coefficients="results/polynomial/coefficients.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_surface"),
    log:
        "logs/polynomial/polynomial_surface.log",
    localrule: True
    params:
        **draw("studies.polynomial.figures:plot_surfaces"),


use rule step from BASE as plot_polynomial_digits with:
    """Plot each method's correct digits against the degree."""
    input:
        digits="results/polynomial/digits.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_digits"),
    log:
        "logs/polynomial/polynomial_digits.log",
    localrule: True
    params:
        **draw("studies.polynomial.figures:plot_digits"),


# Each of the user's tables gets a rule. Snakemake takes an inherited rule's name from a variable
# only if the module's name is in a variable too.
MODULE_NAME = "BASE"
for stem in TABLE_NAMES:
    # A rule's name cannot hold a dot or a dash.
    escaped = re.sub(r"\W", lambda mark: f"_{ord(mark[0]):x}_", stem)
    RULE_NAME = f"plot_polynomial_table_{escaped}"

    use rule step from MODULE_NAME as RULE_NAME with:
        """Plot the fit to one of the user's tables, and its cross-validation."""
        input:
            fitted=f"results/polynomial/table_{stem}_fitted.csv",
            degrees=f"results/polynomial/table_{stem}_degrees.csv",
        output:
            POLYNOMIAL.figure(f"figures/polynomial_table_{stem}", caption="polynomial_table"),
        log:
            f"logs/polynomial/polynomial_table_{stem}.log",
        localrule: True
        params:
            **draw("plots.table_fit:plot_table"),
