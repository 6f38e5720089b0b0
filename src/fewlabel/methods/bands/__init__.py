"""Self-training within confidence bands (Cui et al.), and the classifiers that it trains."""
