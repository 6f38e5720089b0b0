"""Confidence bands for any model, a user's own too (Cui et al.). `methods.bands` builds on them."""
