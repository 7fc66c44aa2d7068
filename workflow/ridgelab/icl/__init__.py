"""In-context regression on arrays: tasks, prompts, estimators and their risk."""
