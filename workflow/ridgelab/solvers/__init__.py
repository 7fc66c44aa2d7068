"""Least-squares solvers on NumPy arrays and torch tensors.

Start at `solve.py`. `problem.py` defines the notation: X, y, A, b and the cost c(w).
"""
