"""Whom to ask: one method for each model."""
