"""Score estimators on prompts, and turn the scores into tables."""
