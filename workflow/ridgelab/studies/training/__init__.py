"""Training for estimators that have a `train` block. The `icl` and `shifts` studies share it."""
