"""The polynomial study: four experiments with known answers, and users' tables."""
