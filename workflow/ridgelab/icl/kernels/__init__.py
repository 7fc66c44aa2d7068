"""Ridge and dMMSE at every K, each in torch, numba and Triton. `dispatch.py` chooses."""
