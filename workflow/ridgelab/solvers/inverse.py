"""Another name for `normal.factor_inverse`, which `studies/polynomial/digits.py` uses."""

from ridgelab.solvers.normal import factor_inverse

factor = factor_inverse
