"""A reader for each format. Each yields the entries of one file."""
