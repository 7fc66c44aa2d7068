"""Models that learn in context: the transformer, its training, and linear attention."""
