# Every number of every experiment, at its default. docs/configuration.md has the limits.

seed: 0
device: auto                          # auto, cpu or cuda
studies: [icl, solvers, polynomial]   # what `snakemake` runs; transformer is the fourth

figures:
  width: 3.4                          # of one column, in inches; wide figures take two
  font_size: 8                        # in points

# In-context regression, at the setting of Raventós et al. (2023).
icl:
  settings:                           # several give one panel each
    - {dim: 8, points: 16, noise_variance: 0.25}    # D; the largest K, query included; σ²
  pool_sizes: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768,
               65536, 131072, 262144, 524288, 1048576]    # M
  pools: 3                            # independent pools; in one, a smaller M is a prefix of a larger
  prompts: 65536                      # for each pool and distribution
  taper_above: 512                    # past this M, prompts fall as 1/√M, to 1024 at least; null: never
  # Also least_squares, gradient_descent, smoothed_dmmse, or {name, function, options, inputs}.
  estimators: [ridge, dmmse]
  shown_pool_sizes: null              # the M of dMMSE's curves in mse_vs_k; null picks up to four

# The cost of least-squares solvers.
solvers:
  memory_gib: 4                   # a grid that needs more is refused before anything runs
  threads: 1                      # of BLAS while timing; the gd and sgd loops always use one
  repeats: 5                      # of each timed case, interleaved
  noise: 0.5                      # standard deviation of y's noise; the signal's is 1
  # Each sweep varies n (rows), d (columns) or k (steps); the others are 8192, 128 and 8 unless
  # given. Stages: gram (building A), factor, iterate (the loop alone), total (all of `solve`).
  sweeps:
    - {solvers: [cholesky], stages: [gram, total], vary: n,
       values: [256, 1024, 4096, 16384, 65536, 131072, 262144]}
    - {solvers: [cholesky], stages: [gram, total], vary: d,
       values: [8, 16, 32, 64, 128, 256, 512, 724, 1024]}
    - {solvers: [cholesky], stages: [factor], vary: d,
       values: [64, 128, 256, 512, 1024, 1448, 2048, 2896, 4096]}
    - {solvers: [inverse], stages: [factor], vary: d,
       values: [64, 128, 256, 512, 1024, 1200, 1400, 1600]}
    - {solvers: [inverse, qr, svd], stages: [total], vary: n,
       values: [256, 1024, 2048, 4096, 8192]}
    - {solvers: [inverse, qr, svd], stages: [total], vary: d,
       values: [8, 16, 32, 64, 128, 192, 256, 384]}
    - {solvers: [gd], stages: [iterate, total], vary: n,
       values: [256, 1024, 4096, 16384, 50000, 100000, 150000, 220000, 330000, 500000]}
    - {solvers: [gd], stages: [iterate, total], vary: d, n: 32768,
       values: [4, 16, 64, 256, 384, 512, 724, 1024, 1448]}
    - {solvers: [gd], stages: [iterate, total], vary: k, n: 100000,
       values: [1, 2, 4, 8, 16, 32]}
    - {solvers: [sgd], stages: [iterate, total], vary: n, k: 32768,
       values: [256, 1024, 4096, 16384, 50000, 100000, 150000, 220000, 330000, 500000]}
    - {solvers: [sgd], stages: [iterate, total], vary: d, n: 32768, k: 32768,
       values: [4, 16, 64, 256, 384, 512, 724, 1024, 1448]}
    - {solvers: [sgd], stages: [iterate, total], vary: k, n: 100000,
       values: [1024, 4096, 16384, 65536, 262144, 1048576, 1500000, 2097152]}
  fit:                            # an exponent is fitted to the points at which:
    min_share: 0.75               #   the leading term holds this share of the operations, and
    min_megabytes: 100            #   gd, sgd: X is this large, so has left the caches
    min_d_product: 128            #   gram, and direct totals: d is this large
    min_d_factor: 1000            #   factor: d is this large
    tolerance: 0.25               # how far from theory a claimed exponent may be
    cubic_tolerance: 0.4          # the same for d³
  convergence:                    # excess cost against steps, operations and seconds
    n: 2048
    d: 32
    condition_numbers: [2, 1000]  # of x's covariance
    gd_steps: 8192
    sgd_steps: 1048576
    runs: 8                       # of SGD, averaged
  race:                           # the map of the fastest solver; cells with n < 2d are left out
    solvers: [inverse, cholesky, qr, svd, gd, sgd]
    n: [128, 512, 2048, 8192, 32768]
    d: [2, 8, 32, 128, 512]
    accuracies: [0.1, 1.0e-6]     # ‖X(w − w*)‖ / ‖Xw*‖
    condition_numbers: [2, 100]
    max_operations: 1.0e+9        # above this, only the cheapest direct solver runs
    repeats: 3
  unbiased:                       # the mean of m sampled gradients against the full gradient
    n: 1000
    d: 8
    samples: [1, 4, 16, 64, 256, 1024, 4096, 16384, 65536]   # m
    trials: 400

# Polynomial regression.
polynomial:
  # One variable: y = function(x) + noise, at evenly spaced x.
  function: sine              # sine, runge, cubic, step, or file.py:name
  domain: [0, 1]
  noise_sd: 0.3
  rows: 20                    # in each training sample
  curve_degrees: [1, 3, 14]   # fits that are drawn as curves
  degrees: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]   # of the bias-variance split
  penalties: [0, 0.0001]      # a panel each
  repeats: 300                # new noise and new test data each time
  test_rows: 500
  # Two variables: a known quadratic on [-1, 1]².
  surface:
    coefficients: [1, 2, -1, 1.5, -2, 3]   # of 1, x1, x2, x1^2, x1*x2, x2^2
    noise_sd: 0.5
    rows: 60
    repeats: 4000             # for the coverage of the 95% intervals
  # Correct digits against exact arithmetic, on [0, 1].
  digits:
    degrees: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    rows: 60
    repeats: 5
  # Your own data (docs/fitting.md). For example:
  # - {name: cars, file: data/cars.csv, target: mpg, features: [weight], degrees: [1, 2, 3], penalty: 0}
  tables: []

# A transformer trained on each pool: `snakemake transformer`. Sized for a CPU.
transformer:
  setting: {dim: 3, points: 8, noise_variance: 0.25}
  pool_sizes: [2, 8, 16, 32, 64, 256]     # one model each
  model: {layers: 3, width: 48, heads: 2}
  training:
    batch_size: 128
    steps: 4000
    learning_rate: 3e-3               # Adam's, at its peak
    warmup: 0.1                       # share of the steps over which it rises; then it falls to 0
    snapshots: 10                     # evenly spaced steps at which the model is kept and scored
  prompts: 16384                      # for the trained model, on each distribution
  snapshot_prompts: 2048              # for the earlier snapshots
  path_prompts: 2048                  # at each position between two of the pool's tasks
  path_positions: 11
