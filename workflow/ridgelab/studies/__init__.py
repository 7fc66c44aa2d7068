"""The studies of the paper. docs/extending.md shows how to add one.

A study is a folder here, a file of rules, `workflow/rules/<name>.smk`, and a section of the paper,
`workflow/paper/<name>.typ`. Its folder holds these:

    config.py    its section of the config
    grid.py      the jobs that a config asks for, and the resources of each
    ...          its experiments, each of which turns one job's arguments into rows
    summary.py   its tables and claims, made from those rows
    figures.py   its figures, drawn from those tables

Every run loads each `config.py` and `grid.py`, so those import neither NumPy nor torch.
"""

STUDIES = ("icl", "shifts", "attention", "solvers", "polynomial", "transformer")
