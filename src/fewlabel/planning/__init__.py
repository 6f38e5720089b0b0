"""Forecasts and choices. They decide what a certificate costs, never whether it is true."""
