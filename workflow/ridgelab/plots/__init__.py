"""What the studies' figures share, and the plots that users call.

Each plot draws a table. Nothing here computes a result or imports torch.
"""
