"""A job's separate streams of random numbers. Each is seeded with the job's seed and its own number."""

PICKS, RANDOM_ROWS, AUDITS, TIES, SURVEYS, REPEATS = range(6)
