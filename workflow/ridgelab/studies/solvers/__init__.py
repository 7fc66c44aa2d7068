"""The solver study: how each solver's time grows, how its error falls, and which is fastest.

X has n rows and d columns, and an iterative solver takes k steps. `ridgelab.solvers.problem`
defines the matrix A, the cost c(w) and its minimum w*.
"""
