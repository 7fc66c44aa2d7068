"""The built-in estimators, which the config, `baseline` and `evaluate` name alike."""
