"""A model in a file of its own, which needs neither its job nor its data."""
