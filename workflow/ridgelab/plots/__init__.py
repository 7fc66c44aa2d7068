"""A table in, a figure out. Nothing here computes a result or imports torch."""
