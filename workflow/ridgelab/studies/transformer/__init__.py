"""The transformer study: how many training tasks, M, make a model generalise to new tasks.

A model trained on few tasks acts like dMMSE, the discrete minimum mean squared error estimator,
which averages over those tasks. A model trained on many acts like ridge regression.
"""
