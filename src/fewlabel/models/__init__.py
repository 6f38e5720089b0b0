"""Estimators, and the numerics under them."""
