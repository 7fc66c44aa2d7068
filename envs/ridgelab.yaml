# What jobs run in under `snakemake --sdm conda`. For a GPU, replace pytorch-cpu with pytorch-gpu.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - charset-normalizer=3.5
  - jinja2=3.1
  - matplotlib-base=3.11
  - numba=0.68
  - numpy=2.4
  - pandas=3.0
  - pydantic=2.14
  - pytorch-cpu=2.13
  - pyyaml=6.0
  - scipy=1.17
  - seaborn-base=0.13
  - threadpoolctl=3.7
  - pip
  - pip:
      - typst==0.15.2
