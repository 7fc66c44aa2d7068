"""In-context regression on arrays: tasks, prompts, estimators and their risk.

A task is a vector w of D weights, and a pool is a fixed set of M tasks. A prompt is K examples
(x, y), with y = w·x plus noise of variance σ². A batch of B prompts is x (B, K, D) and y (B, K).
A predictor guesses each label from its context: the examples before it. The best predictor is
ridge if tasks are Gaussian, and dMMSE (the discrete minimum mean squared error estimator) if they
come from a pool. Δ is the mean squared difference between two estimators' predictions.
"""
