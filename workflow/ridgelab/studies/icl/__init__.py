"""The in-context study: each estimator's error against K, the number of examples in a prompt.

It also varies M, the number of tasks in the pool that prompts are drawn from.
"""
