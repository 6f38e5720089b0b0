"""Jobs: a data file, its stored options and its log on disk."""
