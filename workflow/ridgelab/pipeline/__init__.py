"""The code that connects the studies to Snakemake.

While Snakemake reads the rules, `launch` checks the config and chooses the device. `catalog` and
`rules` then give each rule its files, resources and command, using the cache keys from `keys`.
Each job runs `step`, which calls one function and stores the result with a checksum file (a stamp).
"""
