"""Estimators on shifted inputs and other tasks, beside the Bayes predictor of each."""
