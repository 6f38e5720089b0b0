"""A job's events, and all that follows from them. No I/O."""
