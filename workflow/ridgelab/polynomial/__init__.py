"""Polynomial least squares on arrays, right to the last digits."""
