"""dMMSE at every K: an online softmax over the pool."""
