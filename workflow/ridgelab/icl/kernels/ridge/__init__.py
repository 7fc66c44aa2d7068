"""Ridge at every K: recursive least squares.

A `posterior` is one (B, K, 2 + D) tensor, whose last axis holds the predictive mean and variance of
each label, and then the weights, all given the examples before it.
"""
