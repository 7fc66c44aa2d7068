# Tables → figures, each as a PNG and a PDF. A figure reads summary tables and nothing else.
# common.smk defines `draw`, and the names in capitals.

import re

from ridgelab.names import for_path


rule plot_mse_vs_k:
    """Each estimator's MSE against the number of examples, K."""
    input:
        table="results/icl/mse_vs_k.csv",
    output:
        ICL.figure("figures/mse_vs_k"),
    log:
        "logs/icl/mse_vs_k.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.icl.figures:mse_vs_k", pool_sizes=CONFIG.icl.shown_pool_sizes),
    shell:
        STEP


rule plot_mse_vs_m:
    """Each estimator's MSE against the number of tasks, M."""
    input:
        table="results/icl/mse_vs_k.csv" if CONFIG.icl.shown_k else "results/icl/mse_vs_m.csv",
    output:
        ICL.figure("figures/mse_vs_m"),
    log:
        "logs/icl/mse_vs_m.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.icl.figures:mse_vs_m", K=CONFIG.icl.shown_k),
    shell:
        STEP


if CONFIG.icl.varied == {"noise_variance"}:

    rule plot_mse_vs_noise:
        """Each estimator's MSE against σ², where the settings differ in that alone."""
        input:
            table="results/icl/mse_vs_m.csv",
        output:
            ICL.figure("figures/mse_vs_noise"),
        log:
            "logs/icl/mse_vs_noise.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw(
                "studies.icl.figures:mse_vs_setting",
                varied="noise_variance",
                pool_sizes=CONFIG.icl.shown_pool_sizes,
            ),
        shell:
            STEP


if CONFIG.icl.varied == {"dim"}:

    rule plot_mse_vs_dim:
        """Each estimator's MSE against D, where the settings differ in that alone."""
        input:
            table="results/icl/mse_vs_m.csv",
        output:
            ICL.figure("figures/mse_vs_dim"),
        log:
            "logs/icl/mse_vs_dim.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw(
                "studies.icl.figures:mse_vs_setting",
                varied="dim",
                pool_sizes=CONFIG.icl.shown_pool_sizes,
            ),
        shell:
            STEP


BAYES_NAME = next((e.name for e in CONFIG.shifts.estimators if e.built_in == "bayes"), None)


rule plot_shifts_mse_vs_k:
    """Each estimator's MSE against K on each distribution, beside the Bayes predictor's."""
    input:
        table="results/shifts/mse_vs_k.csv",
    output:
        SHIFTS.figure("figures/shifts_mse_vs_k"),
    log:
        "logs/shifts/shifts_mse_vs_k.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.shifts.figures:mse_vs_k", bayes=BAYES_NAME),
    shell:
        STEP


rule plot_attention:
    """Linear attention's risk against M, its gap against M / D, and its double descent."""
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
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.attention.figures:overview"),
    shell:
        STEP


rule plot_transformer_mse_vs_m:
    """The transformer's MSE and Δ against M, with its thresholds."""
    input:
        table="results/transformer/mse_vs_m.csv",
        threshold="results/transformer/threshold.csv",
    output:
        TRANSFORMER.figure("figures/transformer_mse_vs_m"),
    log:
        "logs/transformer/transformer_mse_vs_m.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.transformer.figures:mse_vs_m"),
    shell:
        STEP


rule plot_transformer_training:
    """The transformer's scores over its training."""
    input:
        table="results/transformer/training.csv",
    output:
        TRANSFORMER.figure("figures/transformer_training"),
    log:
        "logs/transformer/transformer_training.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.transformer.figures:training"),
    shell:
        STEP


if CONFIG.transformer.pool_sizes != ["gaussian"]:

    rule plot_transformer_dmmse_weight:
        """The transformer's place between ridge and dMMSE, over M and its training."""
        input:
            table="results/transformer/training.csv",
        output:
            TRANSFORMER.figure("figures/transformer_dmmse_weight"),
        log:
            "logs/transformer/transformer_dmmse_weight.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw("studies.transformer.figures:dmmse_weight"),
        shell:
            STEP


if PATHS.calls:

    rule plot_transformer_paths:
        """MSE along the paths between two of a pool's tasks."""
        input:
            table="results/transformer/paths.csv",
        output:
            TRANSFORMER.figure("figures/transformer_paths"),
        log:
            "logs/transformer/transformer_paths.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw("studies.transformer.figures:paths"),
        shell:
            STEP


if CONFIG.solvers.sweeps:

    rule plot_solver_cost:
        """The three laws of cost: time and rate of work against size, with the exponents."""
        input:
            timings="results/solvers/timings.csv",
            exponents="results/solvers/exponents.csv",
        output:
            SOLVERS.figure("figures/solver_cost"),
        log:
            "logs/solvers/solver_cost.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw("studies.solvers.figures:cost"),
        shell:
            STEP


if any({"total", "factor"} & set(sweep.stages) for sweep in CONFIG.solvers.sweeps):

    rule plot_solver_cost_detail:
        """The time of whole calls and of factorisations against size."""
        input:
            timings="results/solvers/timings.csv",
        output:
            SOLVERS.figure("figures/solver_cost_detail"),
        log:
            "logs/solvers/solver_cost_detail.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw("studies.solvers.figures:calls"),
        shell:
            STEP


rule plot_solver_paths:
    """The paths of gradient descent and SGD over the cost's contours."""
    input:
        table="results/solvers/paths.csv",
    output:
        SOLVERS.figure("figures/solver_paths"),
    log:
        "logs/solvers/solver_paths.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.solvers.figures:paths"),
    shell:
        STEP


rule plot_solver_convergence:
    """Excess cost against steps, operations and seconds."""
    input:
        curves="results/solvers/convergence.csv",
        times="results/solvers/convergence_time.csv",
    output:
        SOLVERS.figure("figures/solver_convergence"),
    log:
        "logs/solvers/solver_convergence.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.solvers.figures:convergence"),
    shell:
        STEP


rule plot_solver_map:
    """The fastest solver at each n and d."""
    input:
        winners="results/solvers/fastest.csv",
        race="results/solvers/race.csv",
    output:
        SOLVERS.figure("figures/solver_map"),
    log:
        "logs/solvers/solver_map.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.solvers.figures:fastest"),
    shell:
        STEP


rule plot_solver_unbiased:
    """The error of a mean of sampled gradients against their number."""
    input:
        table="results/solvers/unbiased.csv",
    output:
        SOLVERS.figure("figures/solver_unbiased"),
    log:
        "logs/solvers/solver_unbiased.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.solvers.figures:unbiased"),
    shell:
        STEP


rule plot_polynomial_curves:
    """Fits of a few degrees to one sample."""
    input:
        curves="results/polynomial/curves.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_curves"),
    log:
        "logs/polynomial/polynomial_curves.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.polynomial.figures:plot_curves"),
    shell:
        STEP


rule plot_polynomial_degree:
    """Bias, variance and error against the degree."""
    input:
        errors="results/polynomial/mse_vs_degree.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_degree"),
    log:
        "logs/polynomial/polynomial_degree.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.polynomial.figures:plot_degree"),
    shell:
        STEP


rule plot_polynomial_surface:
    """The fitted surfaces, and their coefficients' intervals."""
    input:
        surfaces="results/polynomial/surfaces.csv",
        coefficients="results/polynomial/coefficients.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_surface"),
    log:
        "logs/polynomial/polynomial_surface.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.polynomial.figures:plot_surfaces"),
    shell:
        STEP


rule plot_polynomial_digits:
    """Each method's correct digits against the degree."""
    input:
        digits="results/polynomial/digits.csv",
    output:
        POLYNOMIAL.figure("figures/polynomial_digits"),
    log:
        "logs/polynomial/polynomial_digits.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        command=draw("studies.polynomial.figures:plot_digits"),
    shell:
        STEP


for own in CONFIG.polynomial.tables:
    stem = for_path(own.name)
    # A rule's name cannot hold a dot or a dash.
    escaped = re.sub(r"\W", lambda mark: f"_{ord(mark[0]):x}_", stem)

    rule:
        """The fit to one of the user's tables, and its cross-validation."""
        name:
            f"plot_polynomial_table_{escaped}"
        input:
            fitted=f"results/polynomial/table_{stem}_fitted.csv",
            degrees=f"results/polynomial/table_{stem}_degrees.csv",
        output:
            POLYNOMIAL.figure(f"figures/polynomial_table_{stem}", caption="polynomial_table"),
        log:
            f"logs/polynomial/polynomial_table_{stem}.log",
        localrule: True
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=2000,
            runtime=10,
        params:
            command=draw("plots.table_fit:plot_table"),
        shell:
            STEP
