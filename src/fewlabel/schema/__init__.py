"""Cells to typed columns with roles. Each column's type is decided here, once, for files and data frames alike."""
