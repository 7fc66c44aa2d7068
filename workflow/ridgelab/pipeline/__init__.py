"""The workflow's plumbing, and the only code that knows of Snakemake.

While Snakemake reads the rules: `launch` settles the config and the device, and `rules` gives each
rule its paths and its command, from `keys`. In a job: `step` runs that command.
"""
