"""Least-squares solvers on arrays. The entry point is `ridgelab.solvers.solve.solve`."""
