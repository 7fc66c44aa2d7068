# Every number of every experiment, at its default. docs/configuration.md has the limits.

seed: 0
device: auto                          # auto, cpu or cuda
studies: [icl]   # what `snakemake` runs; transformer is the fourth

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
