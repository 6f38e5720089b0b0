"""The default method: Gaussian-process regression over the pool's neighbor graph."""
