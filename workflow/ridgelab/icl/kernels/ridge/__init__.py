"""Ridge at every K: recursive least squares."""
