"""The solver-cost study: how time grows, how errors fall, and which solver is first."""
