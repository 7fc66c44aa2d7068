"""The study of distribution shifts: estimators on other inputs and tasks than Gaussian ones.

Each is compared with the Bayes predictor, the best possible one on that distribution.
"""
