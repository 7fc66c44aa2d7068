"""Another name for `normal.factor_cholesky`, which `studies/polynomial/digits.py` uses."""

from ridgelab.solvers.normal import factor_cholesky

factor = factor_cholesky
