"""Where prompts come from: the built-in distributions, and a user's own."""
