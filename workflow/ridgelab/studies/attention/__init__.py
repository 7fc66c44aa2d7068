"""The study of one layer of linear attention: its exact risk, and the theory for large D.

Its sizes are ratios to the dimension D: αD examples in a prompt, κD tasks in the pool, a noise
variance of ρD, and τD² training prompts.
"""
