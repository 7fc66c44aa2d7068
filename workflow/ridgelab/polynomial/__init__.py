"""Polynomial least squares on arrays, right to the last digits.

Start at `fit.py`. A fit builds a well-conditioned basis (`basis.py`), forms its normal equations
(`equations.py`) and solves them (`least_squares.py`), in double-double arithmetic (`kernels.py`).
"""
