# The solver study on a GPU with 16 GiB or more, at sizes whose work outlasts the launches.
#   snakemake --directory runs/gpu-solvers --configfile presets/gpu-solvers.yaml --cores 4
# The sizes come from counts of operations and bytes; docs/gpu.md says what has been run.
studies: [solvers]
solvers:
  device: cuda
  memory_gib: 14
  sweeps:
    - {solvers: [cholesky], stages: [gram, total], vary: n, d: 1024,
       values: [32768, 65536, 131072, 262144, 524288, 1048576]}
    - {solvers: [cholesky], stages: [gram, total], vary: d, n: 131072,
       values: [256, 512, 1024, 2048, 2896, 4096]}
    - {solvers: [cholesky], stages: [factor], vary: d,
       values: [1024, 2048, 4096, 6000, 8192, 11585]}
    - {solvers: [inverse], stages: [factor], vary: d,
       values: [1024, 2048, 4096, 6000, 8192, 11585]}
    - {solvers: [inverse, qr, svd], stages: [total], vary: n, d: 1024,
       values: [16384, 32768, 65536, 131072]}
    - {solvers: [inverse, qr, svd], stages: [total], vary: d, n: 65536,
       values: [256, 512, 1024, 1448, 2048]}
    - {solvers: [gd], stages: [iterate, total], vary: n, d: 1024, k: 32,
       values: [16384, 65536, 131072, 262144, 524288, 1048576]}
    - {solvers: [gd], stages: [iterate, total], vary: d, n: 262144, k: 32,
       values: [64, 256, 512, 1024, 2048, 4096]}
    - {solvers: [gd], stages: [iterate, total], vary: k, n: 262144, d: 1024,
       values: [4, 8, 16, 32, 64, 128]}
    # On a card SGD takes 512 steps in a few launches, so its time shows d only at large d.
    - {solvers: [sgd], stages: [iterate, total], vary: n, d: 1024, k: 32768,
       values: [16384, 65536, 131072, 262144, 524288, 1048576]}
    - {solvers: [sgd], stages: [iterate, total], vary: d, n: 4096, k: 32768,
       values: [4096, 16384, 32768, 65536, 131072]}
    - {solvers: [sgd], stages: [iterate, total], vary: k, n: 131072, d: 1024,
       values: [16384, 65536, 262144, 524288, 1048576, 2097152]}
  fit: {min_megabytes: 1000, min_d_product: 1000, min_d_factor: 4000}
  race:
    n: [16384, 65536, 262144]
    d: [64, 256, 1024]
    max_operations: 1.0e+12
