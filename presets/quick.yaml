# Every default figure and the paper, on small grids: for a first look, or a class.
#   snakemake --directory runs/quick --configfile presets/quick.yaml --cores 4 --resources gpu=1
# The error bars are wider, and the solvers are timed in the cache, so timing claims may miss.
icl:
  pool_sizes: [4, 128, 16384]
  pools: 2
  prompts: 4096
shifts:
  setting: {dim: 10, points: 21, noise_variance: 0}
  prompts: 1024
  distributions: [skewed, sparse]
  estimators: [bayes, least_squares, lasso, averaging]
attention:
  pool_sizes: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]
  sampled: {every: 4, prompts: 4096}
  gap: {dims: [10, 20, 40], pools: 12}
  descent: {dim: 10, repeats: 8}
solvers:
  repeats: 3
  sweeps:
    - {solvers: [cholesky, qr, svd, gd, sgd], stages: [gram, iterate, total], vary: n, d: 64, k: 512,
       values: [256, 512, 1024, 2048, 4096]}
    - {solvers: [cholesky, gd, sgd], stages: [gram, factor, iterate], vary: d, n: 256, k: 1024,
       values: [64, 128, 256, 512, 1024]}
    - {solvers: [gd, sgd], stages: [iterate], vary: k, n: 128, d: 64,
       values: [512, 1024, 2048, 4096, 8192]}
  fit: {min_megabytes: 0, min_d_product: 64, min_d_factor: 256}
  convergence: {n: 512, d: 16, condition_numbers: [30], gd_steps: 1024, sgd_steps: 131072, runs: 4}
  race: {n: [256, 2048, 16384], d: [4, 32, 128], condition_numbers: [2], max_operations: 1.0e+8}
  unbiased: {samples: [1, 4, 16, 64, 256, 1024, 4096], trials: 100}
polynomial:
  degrees: [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14]
  penalties: [0]
  repeats: 50
  surface: {repeats: 400}
  digits: {degrees: [2, 4, 6, 8, 10, 12, 14, 16], repeats: 1}
