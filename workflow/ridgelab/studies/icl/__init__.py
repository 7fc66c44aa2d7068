"""The in-context study: estimators against K and M."""
