"""A reproduction of Cui et al., "Analytically tractable sample-specific confidence measures"."""
